/* describe.h: gives results their metrics' kinds and their GPUs. These give false when memory runs out. */
#ifndef MEASURE_DESCRIBE_H
#define MEASURE_DESCRIBE_H

#include "measure/request.h"
#include "model/results.h"

bool describe_request(const struct request *request, const struct recording *recording, struct results *results);
bool describe_query(const struct hwtally_query *query, struct results *results);

#endif
