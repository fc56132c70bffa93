package ascend

import "testing"

func TestProductsAreToldApartByChipAndVersion(t *testing.T) {
	for _, c := range []struct {
		chip  string
		minor int32
		want  product
	}{
		{"Ascend310P3", 17, product{}},
		{"Ascend310B1", 17, product{}},
		{"Ascend910B", 17, product{}},
		{"", 17, product{}},
		{"Ascend910B4", 13, product{splitCores: true}},
		{"Ascend910B2C", 16, product{true, true}},
		{"Ascend910_9391", 17, product{true, true}},
	} {
		if got := identify(c.chip, 1, c.minor); got != c.want {
			t.Errorf("%q with 1.%d: got %+v, want %+v", c.chip, c.minor, got, c.want)
		}
	}
}
