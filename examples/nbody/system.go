package main

import (
	"fmt"
	"math"
	"math/rand/v2"
)

type vector [3]float64

func (a vector) plus(b vector, times float64) vector {
	return vector{a[0] + times*b[0], a[1] + times*b[1], a[2] + times*b[2]}
}

func (a vector) times(factor float64) vector { return vector{}.plus(a, factor) }
func (a vector) squared() float64            { return a[0]*a[0] + a[1]*a[1] + a[2]*a[2] }

type body struct {
	Name     string  `json:"name"`
	Mass     float64 `json:"mass"`
	Position vector  `json:"position"`
	Velocity vector  `json:"velocity"`
}

// A system is point masses, with the gravitational constant of their units and
// a time step that suits them.
type system struct {
	bodies []body
	g, dt  float64
}

func (s system) energy() (e float64) {
	for i, a := range s.bodies {
		e += a.Mass * a.Velocity.squared() / 2
		for _, b := range s.bodies[:i] {
			e -= s.g * a.Mass * b.Mass / math.Sqrt(a.Position.plus(b.Position, -1).squared())
		}
	}
	return e
}

// centred moves s to the frame of its centre of mass.
func (s system) centred() system {
	var centre body
	for _, b := range s.bodies {
		centre = body{Mass: centre.Mass + b.Mass, Position: centre.Position.plus(b.Position, b.Mass), Velocity: centre.Velocity.plus(b.Velocity, b.Mass)}
	}
	for i := range s.bodies {
		b := &s.bodies[i]
		b.Position, b.Velocity = b.Position.plus(centre.Position, -1/centre.Mass), b.Velocity.plus(centre.Velocity, -1/centre.Mass)
	}
	return s
}

var systems = map[string]func() system{"jovian": jovian, "figure8": figure8, "pleiades": pleiades, "outer": outer}

// jovian is the n-body problem of the Computer Language Benchmarks Game, in AU and years.
func jovian() system {
	const solarMass, daysPerYear = 4 * math.Pi * math.Pi, 365.24
	bodies := []body{
		{Name: "Sun", Mass: 1},
		{"Jupiter", 9.54791938424326609e-04,
			vector{4.84143144246472090e+00, -1.16032004402742839e+00, -1.03622044471123109e-01},
			vector{1.66007664274403694e-03, 7.69901118419740425e-03, -6.90460016972063023e-05}},
		{"Saturn", 2.85885980666130812e-04,
			vector{8.34336671824457987e+00, 4.12479856412430479e+00, -4.03523417114321381e-01},
			vector{-2.76742510726862411e-03, 4.99852801234917238e-03, 2.30417297573763929e-05}},
		{"Uranus", 4.36624404335156298e-05,
			vector{1.28943695621391310e+01, -1.51111514016986312e+01, -2.23307578892655734e-01},
			vector{2.96460137564761618e-03, 2.37847173959480950e-03, -2.96589568540237556e-05}},
		{"Neptune", 5.15138902046611451e-05,
			vector{1.53796971148509165e+01, -2.59193146099879641e+01, 1.79258772950371181e-01},
			vector{2.68067772490389322e-03, 1.62824170038242295e-03, -9.51592254519715870e-05}},
	}
	var momentum vector
	for i := range bodies {
		b := &bodies[i]
		b.Mass, b.Velocity = b.Mass*solarMass, b.Velocity.times(daysPerYear)
		momentum = momentum.plus(b.Velocity, b.Mass)
	}
	bodies[0].Velocity = momentum.times(-1 / solarMass)
	return system{bodies, 1, 0.01}
}

const figure8Period = 6.32591398292621

// figure8 is Chenciner and Montgomery's orbit of three equal masses.
func figure8() system {
	x, v := vector{0.97000435669734, -0.24308753153583}, vector{-0.93240737144104, -0.86473146092102}
	return system{[]body{{"1", 1, x, v.times(-0.5)}, {"2", 1, x.times(-1), v.times(-0.5)}, {"3", 1, vector{}, v}}, 1, figure8Period / 1000}
}

// pleiades is from the University of Bari's Test Set for IVP Solvers, which runs it until t = 3.
func pleiades() system {
	s := system{g: 1, dt: 1e-5}
	for i, start := range [][4]float64{{3, 3, 0, 0}, {3, -3, 0, 0}, {-1, 2, 0, 0}, {-3, 0, 0, -1.25}, {2, 0, 0, 1}, {-2, -4, 1.75, 0}, {2, 4, -1.5, 0}} {
		s.bodies = append(s.bodies, body{fmt.Sprint(i + 1), float64(i + 1), vector{start[0], start[1]}, vector{start[2], start[3]}})
	}
	return s
}

// outer is the outer solar system of Hairer, Lubich and Wanner's Geometric
// Numerical Integration, in AU, days and solar masses.
func outer() system {
	return system{[]body{
		{Name: "Sun", Mass: 1.00000597682},
		{"Jupiter", 0.000954786104043, vector{-3.5023653, -3.8169847, -1.5507963}, vector{0.00565429, -0.00412490, -0.00190589}},
		{"Saturn", 0.000285583733151, vector{9.0755314, -3.0458353, -1.6483708}, vector{0.00168318, 0.00483525, 0.00192462}},
		{"Uranus", 0.0000437273164546, vector{8.3101420, -16.2901086, -7.2521278}, vector{0.00354178, 0.00137102, 0.00055029}},
		{"Neptune", 0.0000517759138449, vector{11.4707666, -25.7294829, -10.8169456}, vector{0.00288930, 0.00114527, 0.00039677}},
		{"Pluto", 1 / 1.3e8, vector{-15.5387357, -25.2225594, -3.1902382}, vector{0.00276725, -0.00170702, -0.00136504}},
	}, 2.95912208286e-4, 1}.centred()
}

// cluster is n equal masses near equilibrium, the same ones on every run.
func cluster(n int) system {
	random := rand.New(rand.NewPCG(1, 1))
	normal := func() vector { return vector{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()} }
	s := system{g: 1, dt: 1e-4}
	for i := range n {
		s.bodies = append(s.bodies, body{fmt.Sprint(i + 1), 1 / float64(n), normal(), normal().times(0.3)})
	}
	return s.centred()
}
