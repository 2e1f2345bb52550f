// a * log(b), which is 0 where a is 0, and whose gradient is never NaN.
real xlogy(real a, real b) {
  return a == 0 ? 0 : b > 0 ? a * log(b) : a > 0 ? negative_infinity() : positive_infinity();
}

// log_sum_exp, with a gradient even where every term is impossible.
real log_sum_exp_safe(vector terms) {
  return max(terms) == negative_infinity() ? negative_infinity() : log_sum_exp(terms);
}

// log_diff_exp, with a gradient even where the difference is nothing.
real log_diff_exp_safe(real a, real b) {
  return b < a ? log_diff_exp(a, b) : negative_infinity();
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

// The matrix that has these compressed rows, times v.
vector sparse_product(vector v, data vector weights, array[] int columns, array[] int row_starts) {
  return csr_matrix_times_vector(size(row_starts) - 1, size(v), weights, columns, row_starts, v);
}

// The leaves, and then for each node of a circuit the log_sum_exp of its terms. A term is the sum of its sources.
vector sum_product(vector leaves, array[] int terms, array[] int starts, array[] int sources) {
  vector[size(leaves) + size(terms) - 1] value;
  for (n in 1:size(leaves)) {
    value[n] = leaves[n];
  }
  for (node in 2:size(terms)) {
    int before = terms[node - 1] - 1;
    array[terms[node] - 1 - before] real logs;
    int is_possible = 0;
    for (j in 1:size(logs)) {
      real total = value[sources[starts[before + j]]];
      for (k in (starts[before + j] + 1):(starts[before + j + 1] - 1)) {
        total += value[sources[k]];
      }
      logs[j] = total;
      is_possible += total > negative_infinity();
    }
    value[size(leaves) + node - 1] = size(logs) == 1 || !is_possible ? logs[1] : log_sum_exp(logs);
  }
  return value;
}

// Walks down a circuit. Each step picks a term of the node that its parent's term leads to.
array[] int plan_rng(vector value, array[] int terms, array[] int starts, array[] int sources, array[] int parents, array[] int slots) {
  int n_leaves = size(value) - size(terms) + 1;
  array[size(parents)] int chosen;
  for (s in 1:size(parents)) {
    int node = (parents[s] ? sources[starts[chosen[parents[s]]] + slots[s]] : slots[s]) - n_leaves;
    int term = terms[node] - 1;
    real left = uniform_rng(0, 1);
    while (left >= 0 && term + 1 < terms[node + 1]) {
      term += 1;
      left -= exp(sum(value[sources[starts[term]:(starts[term + 1] - 1)]]) - value[n_leaves + node]);
    }
    chosen[s] = term;
  }
  return chosen;
}
