// Atomics. All are relaxed; the plain ones have the scope of the device.
#pragma once

namespace __wavecheck {
// Keeps an operand from taking part in deduction, so that atomicAdd(unsigned_pointer, 1) compiles.
template <class T> struct same { using type = T; };
template <class T> using operand = typename same<T>::type;
template <int Size> struct word { using type = unsigned; };
template <> struct word<8> { using type = unsigned long long; };
template <> struct word<2> { using type = unsigned short; };
template <class T> using bits = typename word<sizeof(T)>::type;

template <int Scope, class T> __WAVECHECK_DEVICE T compare_swap(T *address, T expected, T desired) {
  auto old = __builtin_bit_cast(bits<T>, expected);
  __hip_atomic_compare_exchange_strong((bits<T> *)address, &old, __builtin_bit_cast(bits<T>, desired),
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED, Scope);
  return __builtin_bit_cast(T, old);
}

// Replaces a value by change(value), where no instruction does.
template <int Scope, class T, class Change> __WAVECHECK_DEVICE T update(T *address, Change change) {
  bits<T> seen = __hip_atomic_load((bits<T> *)address, __ATOMIC_RELAXED, Scope), old;
  do {
    old = seen;
    seen = compare_swap<Scope>((bits<T> *)address, old, __builtin_bit_cast(bits<T>, change(__builtin_bit_cast(T, old))));
  } while (seen != old);
  return __builtin_bit_cast(T, old);
}
} // namespace __wavecheck

#define __WAVECHECK_ATOMIC(name, builtin, scope)                                                              \
  template <class T> __WAVECHECK_DEVICE T name(T *address, __wavecheck::operand<T> value) {    \
    return __hip_atomic_##builtin(address, value, __ATOMIC_RELAXED, scope);                                   \
  }
#define __WAVECHECK_UPDATE(name, type, scope, change)                                \
  __WAVECHECK_DEVICE type name(type *address, type value) {                          \
    return __wavecheck::update<scope>(address, [=](type old) { return change; });    \
  }
#define __WAVECHECK_ATOMICS(suffix, scope)                                                                     \
  __WAVECHECK_ATOMIC(atomicAdd##suffix, fetch_add, scope)                                                      \
  __WAVECHECK_ATOMIC(atomicAnd##suffix, fetch_and, scope)                                                      \
  __WAVECHECK_ATOMIC(atomicOr##suffix, fetch_or, scope)                                                        \
  __WAVECHECK_ATOMIC(atomicXor##suffix, fetch_xor, scope)                                                      \
  __WAVECHECK_ATOMIC(atomicMin##suffix, fetch_min, scope)                                                      \
  __WAVECHECK_ATOMIC(atomicMax##suffix, fetch_max, scope)                                                      \
  __WAVECHECK_ATOMIC(atomicExch##suffix, exchange, scope)                                                      \
  __WAVECHECK_UPDATE(atomicMin##suffix, float, scope, value < old ? value : old)                               \
  __WAVECHECK_UPDATE(atomicMax##suffix, float, scope, value > old ? value : old)                               \
  __WAVECHECK_UPDATE(atomicMin##suffix, double, scope, value < old ? value : old)                              \
  __WAVECHECK_UPDATE(atomicMax##suffix, double, scope, value > old ? value : old)                              \
  __WAVECHECK_UPDATE(atomicInc##suffix, unsigned, scope, old >= value ? 0 : old + 1)                           \
  __WAVECHECK_UPDATE(atomicDec##suffix, unsigned, scope, old == 0 || old > value ? value : old - 1)            \
  template <class T> __WAVECHECK_DEVICE T atomicSub##suffix(T *address, __wavecheck::operand<T> value) { \
    return atomicAdd##suffix(address, -value);                                                                 \
  }                                                                                                            \
  template <class T> __WAVECHECK_DEVICE T atomicCAS##suffix(T *address, __wavecheck::operand<T> expected,    \
                                         __wavecheck::operand<T> desired) {               \
    return __wavecheck::compare_swap<scope>(address, expected, desired);                                       \
  }
__WAVECHECK_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT)
__WAVECHECK_ATOMICS(_block, __HIP_MEMORY_SCOPE_WORKGROUP)
__WAVECHECK_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM)
__WAVECHECK_ATOMIC(unsafeAtomicAdd, fetch_add, __HIP_MEMORY_SCOPE_AGENT)
__WAVECHECK_ATOMIC(safeAtomicAdd, fetch_add, __HIP_MEMORY_SCOPE_AGENT)
