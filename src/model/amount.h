/* amount.h: what one instance of one counter came to in some scope. It is raw: no scale has been applied, for its unit
 * or for missed time, so amounts add up and can be stored for formulas that are written later. */
#ifndef MODEL_AMOUNT_H
#define MODEL_AMOUNT_H

#include "model/value.h"

struct amount {
    union {
        uint64_t count;
        double real; /* if not metric_reads_integers(). Of a gauge, its mean */
    };
    uint64_t running_ns, missed_ns; /* as in struct reading */
    double half_width; /* of the 95% interval of the count when scaled for missed time; 0 if there is none */
    struct condition condition;
};

#endif
