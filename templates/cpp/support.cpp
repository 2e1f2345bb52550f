#include <string>

#include <stan/model/rethrow_located.hpp>

// Taking the address makes the compiler emit this inline function, which prelude.hpp only declares.
auto* bugs2x_rethrow_located = &stan::lang::rethrow_located;
