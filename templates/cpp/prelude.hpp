// Stands in for Stan's model_header.hpp, less what would be compiled again for every program to no purpose.

// Boost.Math calls its special functions at start-up, so that every program has to compile them all.
// The calls guard against a race that C++11 rules out.
namespace boost::math::detail {
struct no_call {
  static void force_instantiate() {}
};
#define NO_CALL_1(name) \
  template <class T> struct name; \
  template <> struct name<double> : no_call {}; \
  template <> struct name<long double> : no_call {};
#define NO_CALL_2(name) \
  template <class T, class A> struct name; \
  template <class A> struct name<double, A> : no_call {}; \
  template <class A> struct name<long double, A> : no_call {};
#define NO_CALL_3(name) \
  template <class T, class A, class B> struct name; \
  template <class A, class B> struct name<double, A, B> : no_call {}; \
  template <class A, class B> struct name<long double, A, B> : no_call {};
NO_CALL_1(bessel_j1_initializer)
NO_CALL_1(min_shift_initializer)
NO_CALL_2(bessel_k0_initializer)
NO_CALL_2(bessel_k1_initializer)
NO_CALL_2(igamma_initializer)
NO_CALL_2(lgamma_initializer)
NO_CALL_3(expm1_initializer)
NO_CALL_3(owens_t_initializer)
}  // namespace boost::math::detail

#define STAN_MODEL_MODEL_BASE_CRTP_HPP
#define STAN_MODEL_RETHROW_LOCATED_HPP
#include <stan/model/model_header.hpp>

namespace stan::lang {
// Compiled once, in support.cpp.
[[noreturn]] void rethrow_located(const std::exception& e, std::string location);
}

namespace stan::model {

// Stan's own class compiles the model block in 16 forms. Here all go through two, with and without the Jacobian.
// They drop constant terms, as the form that NUTS uses always does.
template <typename Model>
class model_base_crtp : public model_base {
  using var = math::var;
  using Vars = Eigen::Matrix<var, -1, 1>;
  using Ints = std::vector<int>;

  const Model& self() const { return static_cast<const Model&>(*this); }

  template <bool jacobian>
  [[gnu::noinline]] var density(Vars& theta, std::ostream* out) const {
    return self().template log_prob<true, jacobian>(theta, out);
  }

  template <bool jacobian>
  [[gnu::noinline]] var density(std::vector<var>& theta, std::ostream* out) const {
    Vars copy = math::to_vector(theta);
    return density<jacobian>(copy, out);
  }

  template <bool jacobian, typename Doubles>
  [[gnu::noinline]] double density(Doubles& theta, std::ostream* out) const {
    math::nested_rev_autodiff tape;
    std::vector<var> copy(theta.data(), theta.data() + theta.size());
    return density<jacobian>(copy, out).val();
  }

 public:
  using model_base::model_base;

#define DENSITY(name, jacobian) \
  var name(Vars& theta, std::ostream* out) const override { return density<jacobian>(theta, out); } \
  double name(Eigen::VectorXd& theta, std::ostream* out) const override { return density<jacobian>(theta, out); } \
  var name(std::vector<var>& theta, Ints&, std::ostream* out) const override { \
    return density<jacobian>(theta, out); \
  } \
  double name(std::vector<double>& theta, Ints&, std::ostream* out) const override { \
    return density<jacobian>(theta, out); \
  }
  DENSITY(log_prob, false)
  DENSITY(log_prob_propto, false)
  DENSITY(log_prob_jacobian, true)
  DENSITY(log_prob_propto_jacobian, true)
#undef DENSITY

  [[gnu::noinline]] void write_array(rng_t& rng, std::vector<double>& theta, Ints& ints, std::vector<double>& values,
                                     bool transformed, bool generated, std::ostream* out) const override {
    self().write_array(rng, theta, ints, values, transformed, generated, out);
  }

  void write_array(rng_t& rng, Eigen::VectorXd& theta, Eigen::VectorXd& values, bool transformed, bool generated,
                   std::ostream* out) const override {
    std::vector<double> copy(theta.data(), theta.data() + theta.size()), written;
    Ints ints;
    // Callers read what was written even after an exception.
    try {
      write_array(rng, copy, ints, written, transformed, generated, out);
    } catch (...) {
      values = math::to_vector(written);
      throw;
    }
    values = math::to_vector(written);
  }
};

}  // namespace stan::model
