package kernel

import (
	"math"
	"unsafe"
)

// A device computes these in T's own precision, where package math needs float64.
// Those down to FMA give the same bits everywhere. The rest may differ in the last few.

// Sqrt returns the square root of x.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// Abs returns x without its sign.
func Abs[T Float](x T) T { return T(math.Abs(float64(x))) }

// Floor returns the greatest whole number that is at most x.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Ceil returns the least whole number that is at least x.
func Ceil[T Float](x T) T { return T(math.Ceil(float64(x))) }

// Trunc returns x without its fraction.
func Trunc[T Float](x T) T { return T(math.Trunc(float64(x))) }

// Round returns the nearest whole number, and rounds halves away from zero.
func Round[T Float](x T) T { return T(math.Round(float64(x))) }

// Copysign returns x with the sign of sign.
func Copysign[T Float](x, sign T) T { return T(math.Copysign(float64(x), float64(sign))) }

// FMA returns x*y + z, rounded once.
func FMA[T Float](x, y, z T) T {
	sum := math.FMA(float64(x), float64(y), float64(z))
	if unsafe.Sizeof(x) == 8 {
		return T(sum)
	}
	// Rounding to float64 and then to float32 could round a near tie the wrong way. That
	// is avoided by making an inexact sum odd, on the side of what it has lost.
	product := float64(x) * float64(y) // which is exact
	rest := sum - product
	lost := (product - (sum - rest)) + (float64(z) - rest)
	if (lost > 0 || lost < 0) && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return T(sum)
}

// Rsqrt returns 1 / Sqrt(x), which a GPU estimates more quickly.
func Rsqrt[T Float](x T) T { return T(1 / math.Sqrt(float64(x))) }

// Exp returns e to the power of x.
func Exp[T Float](x T) T { return T(math.Exp(float64(x))) }

// Exp2 returns 2 to the power of x.
func Exp2[T Float](x T) T { return T(math.Exp2(float64(x))) }

// Log returns the natural logarithm of x.
func Log[T Float](x T) T { return T(math.Log(float64(x))) }

// Log2 returns the binary logarithm of x.
func Log2[T Float](x T) T { return T(math.Log2(float64(x))) }

// Log10 returns the decimal logarithm of x.
func Log10[T Float](x T) T { return T(math.Log10(float64(x))) }

// Sin returns the sine of x.
func Sin[T Float](x T) T { return T(math.Sin(float64(x))) }

// Cos returns the cosine of x.
func Cos[T Float](x T) T { return T(math.Cos(float64(x))) }

// Tan returns the tangent of x.
func Tan[T Float](x T) T { return T(math.Tan(float64(x))) }

// Asin returns the arcsine of x.
func Asin[T Float](x T) T { return T(math.Asin(float64(x))) }

// Acos returns the arccosine of x.
func Acos[T Float](x T) T { return T(math.Acos(float64(x))) }

// Atan returns the arctangent of x.
func Atan[T Float](x T) T { return T(math.Atan(float64(x))) }

// Tanh returns the hyperbolic tangent of x.
func Tanh[T Float](x T) T { return T(math.Tanh(float64(x))) }

// Erf returns the error function of x.
func Erf[T Float](x T) T { return T(math.Erf(float64(x))) }

// Atan2 returns the angle of the point (x, y).
func Atan2[T Float](y, x T) T { return T(math.Atan2(float64(y), float64(x))) }

// Pow returns x to the power of y.
func Pow[T Float](x, y T) T { return T(math.Pow(float64(x), float64(y))) }
