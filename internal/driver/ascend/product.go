package ascend

import "regexp"

// A product is what differs between chips and releases, and no function reveals.
type product struct {
	// splitCores says that cube and vector cores are apart, as on a 910B.
	splitCores bool
	// queriesReportFaults says that the library finds a kernel's fault on a thread
	// of its own, and that every query then returns it. Otherwise only
	// synchronising does.
	queriesReportFaults bool
}

// splitChips does not match a plain Ascend910B, which is of the first generation.
var splitChips = regexp.MustCompile(`^Ascend(910B\d|910_9|950|350)`)

// identify takes the chip's name and the API's version, which is 1.16 in CANN 8.5.
func identify(chip string, major, minor int32) product {
	split := splitChips.MatchString(chip)
	return product{splitCores: split, queriesReportFaults: split && (major > 1 || major == 1 && minor >= 16)}
}
