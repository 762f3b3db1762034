/* preset_names.c: what the name of a PAPI preset says. PAPI's file defines presets but does not describe them. */
#include "base/text.h"
#include "sources/perf/names.h"

static const struct {
    const char *name, *unit, *description;
} meanings[] = {
    {"TOT_INS", "instructions", "Instructions retired"},
    {"TOT_IIS", "instructions", "Instructions issued, whether or not they retired"},
    {"TOT_CYC", "cycles", "Core cycles while not halted"},
    {"REF_CYC", "cycles", "Cycles at the nominal clock rate"},
    {"LD_INS", "instructions", "Loads"},
    {"SR_INS", "instructions", "Stores"},
    {"LST_INS", "instructions", "Loads and stores together"},
    {"INT_INS", "instructions", "Instructions on integers"},
    {"SYC_INS", "instructions", "Instructions that synchronise"},
    {"VEC_INS", "instructions", "Vector instructions, which may include those on integers"},
    {"VEC_SP", "instructions", "Vector instructions in single precision"},
    {"VEC_DP", "instructions", "Vector instructions in double precision"},
    {"FP_INS", "instructions", "Instructions on floating-point numbers"},
    {"FAD_INS", "instructions", "Floating-point additions"},
    {"FML_INS", "instructions", "Floating-point multiplications"},
    {"FMA_INS", "instructions", "Fused multiply-adds"},
    {"FDV_INS", "instructions", "Floating-point divisions"},
    {"FSQ_INS", "instructions", "Floating-point square roots"},
    {"FNV_INS", "instructions", "Floating-point reciprocals"},
    {"FP_OPS", "events", "Operations on floating-point numbers"},
    {"SP_OPS", "events", "Operations in single precision, a vector counting for each lane"},
    {"DP_OPS", "events", "Operations in double precision, a vector counting for each lane"},
    {"BR_INS", "events", "Branches of every kind"},
    {"BR_CN", "events", "Branches with a condition"},
    {"BR_UCN", "events", "Branches without a condition"},
    {"BR_TKN", "events", "Conditional branches that were taken"},
    {"BR_NTK", "events", "Conditional branches that fell through"},
    {"BR_MSP", "events", "Conditional branches predicted wrongly"},
    {"BR_PRC", "events", "Conditional branches predicted rightly"},
    {"BTAC_M", "events", "Misses in the cache of branch targets"},
    {"TLB_DM", "events", "Misses in the data TLB"},
    {"TLB_IM", "events", "Misses in the instruction TLB"},
    {"TLB_TL", "events", "Misses in both TLBs"},
    {"TLB_SD", "events", "TLB shootdowns"},
    {"PRF_DM", "events", "Data prefetches that missed the cache"},
    {"CA_SNP", "events", "Snoops requested"},
    {"CA_SHR", "events", "Shared cache lines requested for exclusive use"},
    {"CA_CLN", "events", "Clean cache lines requested for exclusive use"},
    {"CA_INV", "events", "Invalidations of cache lines requested"},
    {"CA_ITV", "events", "Interventions on cache lines requested"},
    {"CSR_SUC", "events", "Conditional stores that succeeded"},
    {"CSR_FAL", "events", "Conditional stores that failed"},
    {"CSR_TOT", "events", "Conditional stores tried"},
    {"HW_INT", "events", "Interrupts from hardware"},
    {"RES_STL", "cycles", "Cycles spent waiting for any resource"},
    {"FP_STAL", "cycles", "Cycles in which the floating-point units waited"},
    {"MEM_SCY", "cycles", "Cycles spent waiting for memory"},
    {"MEM_RCY", "cycles", "Cycles spent waiting to read memory"},
    {"MEM_WCY", "cycles", "Cycles spent waiting to write memory"},
    {"STL_ICY", "cycles", "Cycles that issued nothing"},
    {"FUL_ICY", "cycles", "Cycles that issued as much as the core can"},
    {"STL_CCY", "cycles", "Cycles that retired nothing"},
    {"FUL_CCY", "cycles", "Cycles that retired as much as the core can"},
    {"BRU_IDL", "cycles", "Idle cycles of the branch units"},
    {"FXU_IDL", "cycles", "Idle cycles of the integer units"},
    {"FPU_IDL", "cycles", "Idle cycles of the floating-point units"},
    {"LSU_IDL", "cycles", "Idle cycles of the load and store units"},
};

/* Such as L2_DCM: a level, then data, instructions or both, then what happened. */
static const char *describe_cache_preset(const char *name, struct arena *arena)
{
    static const char contents[] = "DIT", happenings[] = "MHARW";
    static const char *const content_words[] = {"for data", "for instructions", "for data and instructions"};
    static const char *const happening_words[] = {"Misses in", "Hits in", "Accesses to", "Reads from", "Writes to"};

    if (strlen(name) != 6 || name[0] != 'L' || name[1] < '1' || name[1] > '3' || name[2] != '_')
        return NULL;
    if (text_equal(name + 3, "LDM") || text_equal(name + 3, "STM"))
        return arena_format(arena, "%s that missed the level %c cache", name[3] == 'L' ? "Loads" : "Stores", name[1]);
    const char *content = strchr(contents, name[3]), *happening = strchr(happenings, name[5]);
    if (!content || name[4] != 'C' || !happening)
        return NULL;
    return arena_format(arena, "%s the level %c cache %s", happening_words[happening - happenings], name[1],
                        content_words[content - contents]);
}

const char *preset_describe(const char *name, struct arena *arena, const char **unit)
{
    name += strlen("PAPI_");
    *unit = "events";
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (text_equal(name, meanings[i].name)) {
            *unit = meanings[i].unit;
            return meanings[i].description;
        }
    return describe_cache_preset(name, arena);
}
