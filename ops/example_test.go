package ops_test

import (
	"context"
	"fmt"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/ops"
)

func Example() {
	ctx := context.Background()
	dev, _ := tidemark.Open("cpu")
	defer dev.Close()
	s := dev.NewStream(ctx)
	x, _ := tidemark.NewBuffer[float32](dev, 4)
	sum, _ := tidemark.NewBuffer[float32](dev, 1)

	x.Upload(s, []float32{1, 2, 3, 4})
	ops.Scan(s, x, x)
	ops.Sum(s, sum, x)

	fmt.Println(x.Read(ctx, s))
	fmt.Println(sum.Read(ctx, s))
	// Output:
	// [1 3 6 10] <nil>
	// [20] <nil>
}
