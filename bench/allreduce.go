package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/collective"
)

// The peer is built where it runs, since it must link to that machine's MPI.
var mpiAllReduce = built("mpi_allreduce", "mpicc", "-O2", peersDir+"mpi_allreduce.c")

// allReduceRaces have two ranks on this machine's CPU, with a core each.
func allReduceRaces() (races []race) {
	for _, size := range []struct{ elements, calls int }{{1, 20_000}, {1 << 20, 20}} {
		job := func(name string, program ...any) contender {
			return peer(name, append(append([]any{"mpiexec", "-bind-to", "core", "-n", 2}, program...), runs(), size.elements, size.calls)...)
		}
		races = append(races, race{name: fmt.Sprint("mpi/allreduce/", 8*size.elements), unit: "ns a call", device: "cpu", turns: 2, contenders: []contender{
			job("Tidemark", os.Args[0], "-as-rank", "queued"),
			job("Tidemark, waiting for each", os.Args[0], "-as-rank", "waiting"),
			job("C", mpiAllReduce),
		}})
	}
	return races
}

// allReduceAsRank takes a mode, and then the arguments of peers/mpi_allreduce.c.
func allReduceAsRank(args []string) error {
	dev := must(tm.Open("cpu"))
	comm, s := must(collective.Join(ctx, dev)), dev.NewStream(ctx)
	samples, n, calls := must(strconv.Atoi(args[1])), must(strconv.Atoi(args[2])), must(strconv.Atoi(args[3]))
	own, sums := must(tm.NewBuffer[float64](dev, n)), must(tm.NewBuffer[float64](dev, n))
	own.Fill(s, float64(1+comm.Rank()))
	for range samples {
		cost := timed(calls, []*tm.Stream{s}, func() {
			for range calls {
				if e := collective.AllReduce(comm, s, sums, own, collective.Sum); args[0] == "waiting" {
					check(e.Wait(ctx))
				}
			}
		})
		if comm.Rank() == 0 {
			fmt.Println(cost, must(sums.Slice(n-1, n).Read(ctx, s))[0])
		}
	}
	return errors.Join(comm.Close(), dev.Close())
}
