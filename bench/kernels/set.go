package kernels

import tm "github.com/tidemark/tidemark"

// Solver launches the kernels of conjugate gradient.
type Solver struct {
	NewProblem    func(s *tm.Stream, g tm.Grid, x, r, p, parts doubles, seed uint32) tm.Event
	FirstResidual func(s *tm.Stream, g tm.Grid, rr, parts doubles) tm.Event
	Laplacian     func(s *tm.Stream, g tm.Grid, q, p doubles, side uint32) tm.Event
	Dot           func(s *tm.Stream, g tm.Grid, parts, p, q doubles) tm.Event
	FindAlpha     func(s *tm.Stream, g tm.Grid, alpha, rr, parts doubles) tm.Event
	Advance       func(s *tm.Stream, g tm.Grid, x, r, parts, p, q, alpha doubles) tm.Event
	FindBeta      func(s *tm.Stream, g tm.Grid, beta, rr, parts doubles) tm.Event
	Redirect      func(s *tm.Stream, g tm.Grid, p, r, beta doubles) tm.Event
}

// Decoder launches the kernels of the transformer.
type Decoder struct {
	Embed     func(s *tm.Stream, g tm.Grid, x, embeddings floats, token int) tm.Event
	Normalize func(s *tm.Stream, g tm.Grid, out, x floats) tm.Event
	Multiply  func(s *tm.Stream, g tm.Grid, out, matrix, x floats) tm.Event
	Rotate    func(s *tm.Stream, g tm.Grid, query, key floats, position int) tm.Event
	Score     func(s *tm.Stream, g tm.Grid, scores, query, keys floats, length int) tm.Event
	Softmax   func(s *tm.Stream, g tm.Grid, scores floats, length int) tm.Event
	Attend    func(s *tm.Stream, g tm.Grid, out, scores, values floats, length int) tm.Event
	Add       func(s *tm.Stream, g tm.Grid, x, y floats) tm.Event
	Swiglu    func(s *tm.Stream, g tm.Grid, gate, up floats) tm.Event
	Pick      func(s *tm.Stream, g tm.Grid, token *tm.Buffer[int32], logits floats) tm.Event
}

// FDTD launches the kernels of the field simulation.
type FDTD struct {
	UpdateH   func(s *tm.Stream, g tm.Grid, hx, hy, ez floats, side uint32) tm.Event
	UpdateE   func(s *tm.Stream, g tm.Grid, ez, hx, hy floats, side uint32) tm.Event
	AddSource func(s *tm.Stream, g tm.Grid, ez floats, cell int, amount float32) tm.Event
}

// A Set is the launchers of all programs.
type Set struct {
	Solver  Solver
	Decoder Decoder
	FDTD    FDTD
}

// Checked checks indices, as kernels do by default.
var Checked = Set{
	Solver: Solver{
		NewProblem:    launchNewProblem,
		FirstResidual: launchFirstResidual,
		Laplacian:     launchLaplacian,
		Dot:           launchDot,
		FindAlpha:     launchFindAlpha,
		Advance:       launchAdvance,
		FindBeta:      launchFindBeta,
		Redirect:      launchRedirect,
	},
	Decoder: Decoder{
		Embed:     launchEmbed,
		Normalize: launchNormalize,
		Multiply:  launchMultiply,
		Rotate:    launchRotate,
		Score:     launchScore,
		Softmax:   launchSoftmax,
		Attend:    launchAttend,
		Add:       launchAdd,
		Swiglu:    launchSwiglu,
		Pick:      launchPick,
	},
	FDTD: FDTD{
		UpdateH:   launchUpdateH,
		UpdateE:   launchUpdateE,
		AddSource: launchAddSource,
	},
}

// Unchecked does not.
var Unchecked = Set{
	Solver: Solver{
		NewProblem:    launchNewProblemUnchecked,
		FirstResidual: launchFirstResidualUnchecked,
		Laplacian:     launchLaplacianUnchecked,
		Dot:           launchDotUnchecked,
		FindAlpha:     launchFindAlphaUnchecked,
		Advance:       launchAdvanceUnchecked,
		FindBeta:      launchFindBetaUnchecked,
		Redirect:      launchRedirectUnchecked,
	},
	Decoder: Decoder{
		Embed:     launchEmbedUnchecked,
		Normalize: launchNormalizeUnchecked,
		Multiply:  launchMultiplyUnchecked,
		Rotate:    launchRotateUnchecked,
		Score:     launchScoreUnchecked,
		Softmax:   launchSoftmaxUnchecked,
		Attend:    launchAttendUnchecked,
		Add:       launchAddUnchecked,
		Swiglu:    launchSwigluUnchecked,
		Pick:      launchPickUnchecked,
	},
	FDTD: FDTD{
		UpdateH:   launchUpdateHUnchecked,
		UpdateE:   launchUpdateEUnchecked,
		AddSource: launchAddSourceUnchecked,
	},
}
