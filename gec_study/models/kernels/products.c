// Matrix products whose right side is packed: cut into panels of PANEL columns, each contiguous.
// A BLAS library packs at every call, which for a search's few rows is a third of the time.
#include "vectors.h"

// A tile of the result, TALL rows by WIDE vectors, fills the registers.
#define TALL 6
#define WIDE (LANES / 4)
#define PANEL (LANES * WIDE)
// A block of the left side stays in the second-level cache while the panels pass.
#define BLOCK_ROWS 96
#define BLOCK_DEPTH 512
// Up to this many weights, every thread can keep them all in its own cache.
#define FEW_WEIGHTS (1 << 18)
// Fewer multiplications do not repay a second thread.
#define FEW_PRODUCTS (1 << 18)

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4)));

const Index panel_width = PANEL;

typedef struct {
  const float *left, *panel;
  Index left_stride, depth;
  // The tile is added to these rows, whose stride is 0 for a bias.
  const float *start;
  Index start_stride;
  float *out;
  Index out_stride;
} Tile;

INLINE void multiply_rows(int rows, const Tile *tile) {
  Vector sums[TALL][WIDE];
  UNROLLED for (int i = 0; i < rows; i++)
    UNROLLED for (int j = 0; j < WIDE; j++) sums[i][j] = (Vector){0};
  const float *left = tile->left;
  const Vector *right = (const Vector *)tile->panel;
#pragma GCC unroll 2
  for (Index k = 0; k < tile->depth; k++, left++, right += WIDE)
    UNROLLED for (int i = 0; i < rows; i++)
      UNROLLED for (int j = 0; j < WIDE; j++) sums[i][j] += left[i * tile->left_stride] * right[j];
  const float *start = tile->start;
  float *out = tile->out;
  UNROLLED for (int i = 0; i < rows; i++, start += tile->start_stride, out += tile->out_stride)
    UNROLLED for (int j = 0; j < WIDE; j++)
      ((Vector *)out)[j] = ((const Vector *)start)[j] + sums[i][j];
}

static __attribute__((noinline)) void multiply_tile(Index rows, const Tile *tile) {
  switch (rows) {
  case 1: multiply_rows(1, tile); break;
  case 2: multiply_rows(2, tile); break;
  case 3: multiply_rows(3, tile); break;
  case 4: multiply_rows(4, tile); break;
  case 5: multiply_rows(5, tile); break;
  default: multiply_rows(TALL, tile);
  }
}

// The last panel may have fewer columns than a tile writes.
static void multiply_narrow_tile(Index rows, Index columns, Tile tile) {
  float whole[TALL][PANEL] = {0}, *out = tile.out;
  Index out_stride = tile.out_stride;
  for (Index i = 0; i < rows; i++)
    memcpy(whole[i], tile.start + i * tile.start_stride, columns * sizeof(float));
  tile.start = tile.out = whole[0], tile.start_stride = tile.out_stride = PANEL;
  multiply_tile(rows, &tile);
  for (Index i = 0; i < rows; i++) memcpy(out + i * out_stride, whole[i], columns * sizeof(float));
}

// The columns from `first` to `last`, of at most BLOCK_ROWS rows.
static void multiply_block(const float *left, Index rows, Index depth, const float *panels,
                           Index columns, Index first, Index last, const float *bias, float *out) {
  static const float zeros[PANEL];
  Tile tile = {.left_stride = depth, .out_stride = columns};
  for (Index k = 0; k < depth; k += BLOCK_DEPTH)
    for (Index n = first; n < last; n += PANEL) {
      tile.depth = MIN(BLOCK_DEPTH, depth - k), tile.start_stride = k ? columns : 0;
      tile.panel = panels + n * depth + k * PANEL;
      for (Index m = 0, tall; m < rows; m += tall) {
        // A tile of a few rows waits for its sums, so the last two share their rows evenly.
        tall = rows - m >= 2 * TALL ? TALL : rows - m > TALL ? (rows - m) / 2 : rows - m;
        tile.left = left + m * depth + k, tile.out = out + m * columns + n;
        tile.start = k ? tile.out : bias ? bias + n : zeros;
        if (n + PANEL <= columns) multiply_tile(tall, &tile);
        else multiply_narrow_tile(tall, columns - n, tile);
      }
    }
}

// An element is summed in the same order whatever the number of rows and threads.
void multiply(const float *left, Index rows, Index depth, const float *panels, Index columns,
              const float *bias, float *out, Index threads) {
  // Threads that share out the rows keep their own, and those that share out the columns read each
  // weight from memory only once.
  int few_weights = depth * columns <= FEW_WEIGHTS;
  int by_rows = rows >= threads * (few_weights ? 2 * TALL : BLOCK_ROWS);
  Index share = by_rows ? parts_of(rows, threads) : rows;
  Index width = by_rows ? columns : round_up(parts_of(columns, threads), PANEL);
  Index block = round_up(parts_of(share, parts_of(share, BLOCK_ROWS)), TALL);
#pragma omp parallel for num_threads(threads) collapse(2) if (rows * depth * columns > FEW_PRODUCTS)
  for (Index top = 0; top < rows; top += share)
    for (Index first = 0; first < columns; first += width)
      for (Index m = top, end = MIN(top + share, rows); m < end; m += block)
        multiply_block(left + m * depth, MIN(block, end - m), depth, panels, columns, first,
                       MIN(first + width, columns), bias, out + m * columns);
}
