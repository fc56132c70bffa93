package mpi

import (
	"os"
	"strconv"
)

// A Launcher is what started the process, as its environment tells.
type Launcher struct {
	Name string
	// Size is the number of ranks, which is 1 for a process that was started by itself.
	Size int
	// libraries are those that can talk to it, the likeliest first.
	libraries []string
}

var (
	mpichLibraries   = []string{"libmpich.so.12", "libmpi.so.12", "libmpi_abi.so.1", "libmpi.12.dylib"}
	openMPILibraries = []string{"libmpi.so.40", "libmpi.40.dylib"}
)

// FindLauncher takes mpiexec before Slurm, since one may run in the other's job. A batch
// script has Slurm's other variables too, but is no rank until srun starts a step.
func FindLauncher() Launcher {
	for _, known := range []struct {
		variable, name string
		libraries      []string
	}{
		{"OMPI_COMM_WORLD_SIZE", "Open MPI's mpiexec", openMPILibraries},
		{"PMI_SIZE", "MPICH's mpiexec, or srun with PMI-2", mpichLibraries},
		{"SLURM_STEP_NUM_TASKS", "srun", append(openMPILibraries, mpichLibraries...)},
	} {
		if size, err := strconv.Atoi(os.Getenv(known.variable)); err == nil && size > 0 {
			return Launcher{known.name, size, known.libraries}
		}
	}
	return Launcher{Size: 1}
}

// LocalRank returns the process's place among the ranks on its machine.
func LocalRank() int {
	for _, variable := range []string{"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "LOCAL_RANK", "SLURM_LOCALID"} {
		if rank, err := strconv.Atoi(os.Getenv(variable)); err == nil && rank >= 0 {
			return rank
		}
	}
	return 0
}
