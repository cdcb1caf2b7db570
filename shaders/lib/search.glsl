// Binary search of runs: consecutive ranges of items, each known by its first.
#ifndef LIB_SEARCH_GLSL
#define LIB_SEARCH_GLSL

// Declares `run` as the last of `count` runs that starts at or before `item`. `start` is an expression for the first
// item of the run at index `middle`.
#define FIND_RUN(run, count, start, item) \
    uint run = 0; \
    for (uint after = count; after > run + 1;) { \
        uint middle = (run + after) / 2; \
        if (start <= item) run = middle; else after = middle; \
    }

#endif
