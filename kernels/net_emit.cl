// Copies the net's output to results[row][column].

typedef struct { int operation, from, pitch, width; } Emit;

static void emit(Batch batch, Emit step) {
    EACH_SHARED(row, batch, batch.rows)
        for (int column = 0; column < step.width; column += LANES)
            store_first(vload16(0, batch.work + step.from + row * step.pitch + column),
                        batch.results + row * step.width + column, step.width - column);
}
