/* regions CALLS NAME=COUNT...: marks each region CALLS times around COUNT instructions, which may be 0.
 * With a comma in place of the equals sign, the regions that follow are nested in it. */
#include <hwtally.h>
#include <string.h>

#include "known.h"

static void mark(char **word, long calls)
{
    for (; *word; word++) {
        char *sign = *word + strcspn(*word, "=,");
        int holds_the_rest = *sign == ',';
        uint64_t count = strtoull(sign + 1, NULL, 10);
        *sign = '\0';
        for (long call = 0; call < (holds_the_rest ? 1 : calls); call++) {
            hwtally_region_begin(*word);
            if (count)
                run_instructions(count);
            if (holds_the_rest)
                mark(word + 1, calls);
            hwtally_region_end(*word);
        }
        if (holds_the_rest)
            return;
    }
}

int main(int argc, char **argv)
{
    require(argc > 2, "usage: regions CALLS NAME=COUNT...");
    mark(argv + 2, atol(argv[1]));
    return 0;
}
