/* planted.h: compiling a name against a catalog given as text, and evaluating it on planted readings. */
#ifndef TESTS_FORMULA_PLANTED_H
#define TESTS_FORMULA_PLANTED_H

#include "base/text.h"
#include "catalog/compile.h"
#include "measure/context.h"
#include "support/support.h"

/* A list of these ends with a NULL name. */
struct plant {
    const char *name;
    struct vector values;
};

#define PLANT(name, ...)                                                                                               \
    {                                                                                                                  \
        name,                                                                                                          \
        {                                                                                                              \
            (const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}) / sizeof(double)                      \
        }                                                                                                              \
    }

static inline struct hwtally *open_with(const char *catalog)
{
    static const struct source *const no_sources[] = {NULL};
    struct hwtally_options options = {.size = sizeof options, .flags = HWTALLY_NO_USER_CATALOGS};
    struct hwtally *tally;

    assert_ok(context_open(&options, no_sources, &tally, &test_error));
    assert_ok(catalog_add_text(&tally->catalog, "planted.yaml", catalog, strlen(catalog), &test_error));
    return tally;
}

static inline int compile_name(struct hwtally *tally, const char *name, struct compiled *compiled)
{
    struct reference reference;

    TRY(resolve_name(&tally->catalog, name, NULL, &reference, &test_error));
    return compile_reference(&tally->catalog, &reference, &tally->host.arena, compiled, &test_error);
}

struct bound {
    struct compiled compiled;
    struct vector *inputs;
    struct workspace workspace;
};

static inline struct bound bind_plants(struct hwtally *tally, const char *name, const struct plant *plants)
{
    struct bound bound = {0};
    size_t width = 1;

    assert_ok(compile_name(tally, name, &bound.compiled));
    bound.inputs = ARENA_NEW(&tally->host.arena, struct vector, bound.compiled.input_count);
    require(bound.inputs);
    for (size_t i = 0; i < bound.compiled.input_count; i++) {
        const struct input *input = &bound.compiled.inputs[i];
        const struct plant *plant = plants;
        while (plant->name && !text_equal(plant->name, input->counter->name))
            plant++;
        require(plant->name && input->instance < plant->values.count);
        bound.inputs[i] = input->has_instance ? (struct vector){plant->values.at + input->instance, 1} : plant->values;
        width = plant->values.count > width ? plant->values.count : width;
    }
    require(workspace_reserve(&bound.workspace, &tally->host.arena, &bound.compiled.program, width));
    return bound;
}

static inline double evaluate_bound(struct bound *bound)
{
    return program_evaluate(&bound->compiled.program, bound->inputs, &bound->workspace);
}

#endif
