// The precompiled header: the prelude, and the templates that common.stan needs.
#include "prelude.hpp"

#define USING_R
#define stan_model common_stan_model
#include "common_model.hpp"
#undef stan_model
#undef USING_R

inline void instantiate(common_stan_model& model, Eigen::Matrix<stan::math::var, -1, 1>& theta, stan::rng_t& rng,
                        std::vector<double>& reals, std::vector<int>& ints) {
  model.log_prob<true, true>(theta);
  model.log_prob<true, false>(theta);
  model.write_array(rng, reals, ints, reals);
}
