package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
)

var colours = []string{"#0072b2", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#666666", "#56b4e9"}

// plotSweep draws, for each contender, the share of the time in which both of the
// step's lanes run a kernel.
func plotSweep(path string, medians map[string][]float64) error {
	const left, top, width, height = 60, 20, 600, 300
	lengths := sweepLengths[1:] // no time is well spent on kernels of no length
	x := func(length time.Duration) float64 {
		return left + width*math.Log(float64(length/lengths[0]))/math.Log(float64(lengths[len(lengths)-1]/lengths[0]))
	}
	y := func(efficiency float64) float64 { return top + height*(1-efficiency) }

	svg := new(bytes.Buffer)
	text := func(x, y float64, attributes, words string) {
		fmt.Fprintf(svg, `<text x="%.0f" y="%.0f" %s>%s</text>`+"\n", x, y, attributes, words)
	}
	fmt.Fprintln(svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 370" font-family="sans-serif" font-size="13">`)
	fmt.Fprintln(svg, `<rect width="700" height="370" fill="white"/>`)
	for share := 0.0; share <= 1; share += 0.25 {
		fmt.Fprintf(svg, `<path d="M%d %.0f h%d" stroke="#ddd"/>`+"\n", left, y(share), width)
		text(left-8, y(share)+4, `text-anchor="end"`, fmt.Sprintf("%.0f%%", 100*share))
	}
	for _, length := range lengths {
		text(x(length), y(0)+18, `text-anchor="middle"`, fmt.Sprint(length.Microseconds()))
	}
	text(left+width/2, y(0)+40, `text-anchor="middle"`, "Efficiency against kernel length in µs")

	for i, c := range sweepRaces()[0].contenders {
		points := ""
		for _, length := range lengths {
			costs := medians[sweepName(length)]
			if len(costs) == 0 || costs[0] == 0 {
				return errors.New("-plot needs every race of cuda/sweep")
			}
			if costs[i] > 0 {
				points += fmt.Sprintf("%.1f,%.1f ", x(length), y(float64(length)/2/costs[i]))
			}
		}
		if points != "" {
			// Tidemark's line is the widest, so that it shows where others lie on it.
			fmt.Fprintf(svg, `<polyline points="%s" fill="none" stroke="%s" stroke-width="%d"/>`+"\n", points, colours[i], max(2, 5-5*i))
			text(x(lengths[len(lengths)-1]), y(0.45)+float64(20*i), `text-anchor="end" fill="`+colours[i]+`"`, c.name)
		}
	}
	fmt.Fprintln(svg, "</svg>")
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
