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

// The sum, over the subsets of n elements of w, of their products.
real subsets(vector w, int n) {
  vector[size(w)] ending = w;
  for (k in 2:n) {
    ending = w .* (cumulative_sum(ending) - ending);
  }
  return n == 0 ? 1 : sum(ending);
}

// Ones at n places, which are picked one at a time with these weights.
array[] int subset_rng(vector w, int n) {
  array[size(w)] int picked = rep_array(0, size(w));
  vector[size(w)] left = w;
  for (turn in 1:n) {
    int k = categorical_rng(left / sum(left));
    picked[k] = 1;
    left[k] = 0;
  }
  return picked;
}

// The stable law in its S1 form, by the method of Chambers, Mallows and Stuck.
real stable_rng(real alpha, real beta, real location, real scale) {
  real u = uniform_rng(-pi() / 2, pi() / 2);
  real w = exponential_rng(1);
  if (alpha == 1) {
    real lean = pi() / 2 + beta * u;
    return location + scale * 2 / pi() * (lean * tan(u) - beta * log(pi() / 2 * w * cos(u) / lean / scale));
  }
  real skew = beta * tan(pi() * alpha / 2);
  real angle = alpha * u + atan(skew);
  return location + scale * ((1 + skew^2)^0.5 / cos(u))^(1 / alpha) * sin(angle)
      * (cos(u - angle) / w)^(1 / alpha - 1);
}

// The eigenvalues of a proper CAR's matrix of weights.
vector spectrum(vector variances, vector weights, array[] int adj, array[] int num) {
  matrix[size(num), size(num)] symmetric = rep_matrix(0, size(num), size(num));
  array[size(num)] int ends = cumulative_sum(num);
  for (i in 1:size(num)) {
    for (k in (ends[i] - num[i] + 1):ends[i]) {
      symmetric[i, adj[k]] = weights[k] * sqrt(variances[adj[k]] / variances[i]);
    }
  }
  return eigenvalues_sym(symmetrize_from_lower_tri(symmetric));
}
