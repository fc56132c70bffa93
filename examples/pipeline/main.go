// Command pipeline copies its input to its output in upper case. Reading,
// uploading, computing, downloading and writing all overlap.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"

	tm "github.com/tidemark/tidemark"
)

const chunkSize, chunksInFlight = 1 << 20, 4

var source = tm.Source{
	CUDA: `extern "C" __global__ void upper(unsigned char *text, int n) {
		int i = blockIdx.x * blockDim.x + threadIdx.x;
		if (i < n && text[i] >= 'a' && text[i] <= 'z') text[i] -= 'a' - 'A';
	}`,
	OpenCL: `__kernel void upper(__global uchar *text, int n) {
		int i = get_global_id(0);
		if (i < n && text[i] >= 'a' && text[i] <= 'z') text[i] -= 'a' - 'A';
	}`,
	Go: map[string]tm.GoKernel{"upper": func(w tm.Work) {
		text := tm.SliceArg[byte](w, 0)
		for i := w.Lo; i < w.Hi; i++ {
			if text[i] >= 'a' && text[i] <= 'z' {
				text[i] -= 'a' - 'A'
			}
		}
	}},
}

func main() {
	device := flag.String("device", "", "an ID from tidemark devices")
	flag.Parse()
	if err := convert(context.Background(), *device, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// A slot carries one chunk through all the stages.
type slot struct {
	host    *tm.HostBuffer[byte]
	device  *tm.Buffer[byte]
	written tm.Event
}

func convert(ctx context.Context, device string, in io.Reader, out io.Writer) (err error) {
	dev, err := tm.Open(device)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	program, err := dev.Compile(ctx, source)
	if err != nil {
		return err
	}
	upper, err := program.Kernel("upper")
	if err != nil {
		return err
	}
	var slots [chunksInFlight]slot
	for i := range slots {
		if slots[i].host, err = tm.NewHostBuffer[byte](dev, chunkSize); err != nil {
			return err
		}
		if slots[i].device, err = tm.NewBuffer[byte](dev, chunkSize); err != nil {
			return err
		}
	}
	stream := func(name string) *tm.Stream { return dev.NewStream(ctx, tm.Named(name)) }
	uploads, kernels, downloads, writes := stream("uploads"), stream("kernels"), stream("downloads"), stream("writes")

	// Only reading says how long a chunk is, so this goroutine does that. The
	// device's buffer orders the next three stages. Host memory orders nothing,
	// so the edges to and from writing are given by hand.
	for i := 0; ; i++ {
		s := &slots[i%len(slots)]
		if err := s.written.Wait(ctx); err != nil {
			return err
		}
		n, readErr := io.ReadFull(in, s.host.Data())
		text, chunk := s.host.Data()[:n], s.device.Slice(0, n)
		chunk.UploadDeferred(uploads, text)
		kernels.Launch(upper, tm.Grid{X: n}, tm.InOut(chunk), tm.Value(int32(n)))
		writes.After(chunk.Download(downloads, text))
		s.written = writes.Do(func(context.Context) error {
			_, err := out.Write(text)
			return err
		})
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			return writes.Sync(ctx)
		} else if readErr != nil {
			return cmp.Or(writes.Sync(ctx), readErr)
		}
	}
}
