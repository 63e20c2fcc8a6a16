// Runs steps [first_step, end_step) of a net on batches [first_batch, end_batch). Dimension 1 is the ensemble's member.
//
//   split = 0: each work-group takes whole batches, with a workspace of its own. A small net trains for many
//              batches in one launch this way, since launches would otherwise cost more than the arithmetic.
//   split = 1: all work-groups share one step of one batch.
//
// Both ways give the same bits.

#define RUN(code, function, type) case code: function(batch, *(global const type *)step); break

KERNEL void net_run(int first_step, int end_step, int first_batch, int end_batch, int split, global const int *steps,
                    global float *parameters, global float *moments, int parameter_count,
                    global float *work, int work_size,
                    global const float *inputs, int stride, global const float *scaling, global const float *targets,
                    global const int *picks, int picks_pitch, int count, int batch_size,
                    global float *results, int result_width,
                    int steps_taken, float learning_rate, float weight_decay) {
    const long member = get_group_id(1);
    const int worker = split ? 0 : get_group_id(0), workers = split ? 1 : get_num_groups(0);
    Batch batch = {
        .part = split ? get_global_id(0) : get_local_id(0),
        .parts = split ? get_global_size(0) : GROUP_SIZE,
        .work = work + (member * workers + worker) * work_size,
        .parameters = parameters + member * parameter_count,
        .kept = 1 - learning_rate * weight_decay,
        .inputs = inputs, .stride = stride, .scaling = scaling, .targets = targets,
    };
    for (int index = first_batch + worker; index < end_batch; index += workers) {
        batch.rows = min(batch_size, count - index * batch_size);
        batch.picks = picks + member * picks_pitch + index * batch_size;
        batch.results = results + (member * count + index * batch_size) * result_width;
        if (moments) {
            const int taken = steps_taken + index + 1;
            const float correction = sqrt(-expm1(taken * log(ADAM_BETA2)));
            batch.mean_gradients = moments + 2 * member * parameter_count;
            batch.mean_squares = batch.mean_gradients + parameter_count;
            batch.step_size = learning_rate * correction / (1 - pown(ADAM_BETA1, taken));
            batch.epsilon = ADAM_EPSILON * correction;
        }
        for (int number = first_step; number < end_step; number++) {
            global const int *step = steps + number * STEP_FIELDS;
            switch (step[0]) {
                RUN(OPERATION_GATHER, gather, Gather);
                RUN(OPERATION_EMIT, emit, Emit);
                RUN(OPERATION_CROSS_ENTROPY, cross_entropy, CrossEntropy);
                RUN(OPERATION_TRANSPOSE, transpose, Transpose);
                RUN(OPERATION_DENSE_FORWARD, dense_forward, Dense);
                RUN(OPERATION_DENSE_BACKWARD, dense_backward, Dense);
                RUN(OPERATION_DENSE_UPDATE, dense_update, Dense);
            }
#if GROUP_SIZE > 1
            barrier(CLK_GLOBAL_MEM_FENCE);
#endif
        }
    }
}
