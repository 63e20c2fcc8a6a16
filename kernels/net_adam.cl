// One Adam step, with decoupled weight decay, on the sixteen parameters at `offset`.

INLINE void adam(Batch batch, int offset, float16 gradient, float kept) {
    const float16 mean = fma((float16)ADAM_BETA1, vload16(0, batch.mean_gradients + offset), (1 - ADAM_BETA1) * gradient);
    const float16 square =
        fma((float16)ADAM_BETA2, vload16(0, batch.mean_squares + offset), (1 - ADAM_BETA2) * gradient * gradient);
    vstore16(mean, 0, batch.mean_gradients + offset);
    vstore16(square, 0, batch.mean_squares + offset);
    const float16 step = batch.step_size * mean / (sqrt(square) + batch.epsilon);
    vstore16(fma((float16)kept, vload16(0, batch.parameters + offset), -step), 0, batch.parameters + offset);
}
