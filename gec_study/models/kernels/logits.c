// Work on rows of logits. A row stays in the processor's cache for all its passes.
#include "vectors.h"

INLINE float log_sum(const float *logits, Index size, float top) {
  Eight sums = {0};
  for (Index at = 0; at < size; at += 8)
    sums += exponential(load_up_to(logits + at, size - at) - top);
  return logf(sum_of(sums));
}

void log_softmax(const float *logits, Index rows, Index size, float *out, Index threads) {
#pragma omp parallel for num_threads(threads)
  for (Index r = 0; r < rows; r++) {
    const float *row = logits + r * size;
    float top = highest(row, size), rest = log_sum(row, size, top);
    for (Index at = 0; at < size; at += 8)
      store_up_to(out + r * size + at, size - at, load_up_to(row + at, size - at) - top - rest);
  }
}

void probabilities(const float *log_probs, Index count, float *out, Index threads) {
#pragma omp parallel for num_threads(threads)
  for (Index at = 0; at < count; at += 8)
    store_up_to(out + at, count - at, exponential(load_up_to(log_probs + at, count - at)));
}

// Keeps the three lists, of `count` each, in falling order of their totals.
INLINE void insert(float total, Index parent, Index piece, Index count, float *totals,
                   Index *parents, Index *pieces) {
  Index at = count - 1;
  if (!(total > totals[at])) return;
  for (; at > 0 && total > totals[at - 1]; at--)
    totals[at] = totals[at - 1], parents[at] = parents[at - 1], pieces[at] = pieces[at - 1];
  totals[at] = total, parents[at] = parent, pieces[at] = piece;
}

// Turns a row of logits into log-probabilities, and adds `step` times each one's level.
INLINE void add_noise(float *row, Index size, float top, float rest, const uint16_t *levels,
                      float step) {
  Index at = 0;
  for (; at + 8 <= size; at += 8) {
    __m256i eight = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(levels + at)));
    store(row + at, load(row + at) - top - rest + step * _mm256_cvtepi32_ps(eight));
  }
  for (; at < size; at++) row[at] = row[at] - top - rest + step * levels[at];
}

// Each sentence's highest totals of a beam's score and a piece's log-probability, one for each
// beam, leaving out the `closed` pieces. `endings` gets each beam's total with the piece `end`.
// `levels` is the noise, if there is any.
void best_continuations(float *logits, const float *scores, const uint16_t *levels, float step,
                        const Index *closed, Index closed_count, Index end, Index sentences,
                        Index beams, Index size, float *endings, float *totals, Index *parents,
                        Index *pieces, Index threads) {
#pragma omp parallel for num_threads(threads) if (sentences > 1)
  for (Index s = 0; s < sentences; s++) {
    Index first = s * beams;
    for (Index at = first; at < first + beams; at++)
      totals[at] = -INFINITY, parents[at] = pieces[at] = 0;
    for (Index beam = 0; beam < beams; beam++) {
      float *row = logits + (first + beam) * size, score = scores[first + beam];
      float top = highest(row, size), rest = log_sum(row, size, top);
      if (levels) {
        add_noise(row, size, top, rest, levels + (first + beam) * size, step);
        top = rest = 0;
      }
      endings[first + beam] = row[end] - top - rest + score;
      if (!levels && !(score - rest > totals[first + beams - 1])) continue;
      for (Index i = 0; i < closed_count; i++) row[closed[i]] = -INFINITY;
      for (Index at = 0; at < size; at += 8) {
        Eight found = load_up_to(row + at, size - at) - top - rest + score;
        if (_mm256_movemask_ps(_mm256_cmp_ps(found, all(totals[first + beams - 1]), _CMP_GT_OQ)))
          for (int i = 0; i < 8; i++)
            insert(found[i], beam, at + i, beams, totals + first, parents + first, pieces + first);
      }
    }
  }
}
