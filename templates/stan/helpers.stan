// a * log(b), which is 0 where a is 0, and whose gradient is never NaN.
real xlogy(real a, real b) {
  return a == 0 ? 0 : b > 0 ? a * log(b) : a > 0 ? negative_infinity() : positive_infinity();
}

// log_sum_exp, with a gradient even where every term is impossible.
real log_sum_exp_safe(vector terms) {
  return max(terms) == negative_infinity() ? negative_infinity() : log_sum_exp(terms);
}

// poisson_rng, which also takes a mean of 0.
int poisson_or_zero_rng(real mean) {
  return mean == 0 ? 0 : poisson_rng(mean);
}

// The nearest integer. Stan's to_int takes nothing that depends on parameters.
int as_integer(real x) {
  int low = -1000000000;
  int high = 1000000000;
  while (low < high) {
    int middle = low + (high - low) %/% 2;
    if (middle + 0.5 < x) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// The broken line through (x, y) at e, with its end segments extended.
real interpolate(real e, vector x, vector y) {
  int low = 1;
  int high = size(x);
  while (high - low > 1) {
    int middle = (low + high) %/% 2;
    if (x[middle] <= e) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return y[low] + (y[high] - y[low]) * (e - x[low]) / (x[high] - x[low]);
}

// Which of the runs with these lengths holds the k-th item.
int owner(array[] int lengths, int k) {
  int run = 1;
  int reached = lengths[1];
  while (reached < k) {
    run += 1;
    reached += lengths[run];
  }
  return run;
}

// The number of connected pieces of a map, each island being one.
int pieces(array[] int adj, array[] int num) {
  array[size(num)] int ends = cumulative_sum(num);
  array[size(num)] int seen = rep_array(0, size(num));
  array[size(num)] int waiting;
  int found = 0;
  for (first in 1:size(num)) {
    int n = !seen[first];
    found += n;
    waiting[1] = first;
    seen[first] = 1;
    while (n > 0) {
      int area = waiting[n];
      n -= 1;
      for (k in (ends[area] - num[area] + 1):ends[area]) {
        if (!seen[adj[k]]) {
          seen[adj[k]] = 1;
          n += 1;
          waiting[n] = adj[k];
        }
      }
    }
  }
  return found;
}
