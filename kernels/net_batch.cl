// What every step of a net works on: one member of an ensemble, and one batch of rows.
//
// A step is a row of ints that starts with its operation; the rest are sizes and offsets, named by the
// operation's struct. Activations lie in `work` by row, with pitches of whole panels. Rows and columns past the
// live ones hold finite leftovers, which never reach a live value.

#define STEP_FIELDS 16

typedef struct {
    int rows;                 // live rows in this batch
    int part, parts;          // this work-item's place among those that share the step
    global float *work;
    global float *parameters;
    global float *mean_gradients, *mean_squares;  // Adam's moments, laid out like the parameters
    float step_size, epsilon, kept;               // Adam's, corrected for this step's bias; 1 - weight decay
    global const float *inputs;
    int stride;
    global const int *picks;  // which rows of `inputs` and `targets` make up the batch
    global const float *scaling;
    global const float *targets;
    global float *results;
} Batch;

// This work-item's contiguous share of `count` pieces of work.
#define EACH_SHARED(index, batch, count)                             \
    for (int index = (long)(count) * (batch).part / (batch).parts,   \
             index##_end = (long)(count) * ((batch).part + 1) / (batch).parts; index < index##_end; index++)
