// Binary cross-entropy on logits, summed over the outputs and averaged over the rows. A negative target is skipped.
// Writes the gradient, and each row's loss to results[row].

typedef struct { int operation, logits, gradient, pitch, width; } CrossEntropy;

static void cross_entropy(Batch batch, CrossEntropy step) {
    EACH_SHARED(row, batch, batch.rows) {
        float16 loss = 0;
        for (int column = 0; column < step.width; column += LANES) {
            const float16 logit = vload16(0, batch.work + step.logits + row * step.pitch + column);
            const float16 target =
                load_first(batch.targets + (long)batch.picks[row] * step.width + column, step.width - column, -1);
            // With the sigmoid of |logit|, neither the loss nor the probability can overflow.
            const float16 confidence = sigmoid(fabs(logit));
            const float16 probability = select(1 - confidence, confidence, logit >= 0);
            loss += select((float16)0, fmax(logit, 0.0f) - logit * target - log(confidence), target >= 0);
            vstore16(select((float16)0, (probability - target) * (1.0f / batch.rows), target >= 0), 0,
                     batch.work + step.gradient + row * step.pitch + column);
        }
        batch.results[row] = lane_sum(loss);
    }
}
