// Command serve shares one device between HTTP clients. It smooths signals, whose
// samples are bytes, and keeps a preview of each channel's latest. Start at service.go.
//
//	curl --data-binary @signal 'http://127.0.0.1:8080/channels/3?rounds=100' >smoothed
//	curl 'http://127.0.0.1:8080/channels/3?urgent=true' >preview
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	tm "github.com/tidemark/tidemark"
)

// gracePeriod is how long requests may go on after a signal.
const gracePeriod = 10 * time.Second

func main() {
	device := flag.String("device", "", "an ID from tidemark devices")
	port := flag.Int("port", 8080, "the port on 127.0.0.1, or 0 for any free one")
	memory := flag.Int64("memory", 256<<20, "the most `bytes` of the device's memory to use")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, *device, *port, *memory); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, device string, port int, memory int64) (err error) {
	dev, err := tm.Open(device, tm.MaxMemory(memory))
	if err != nil {
		return err
	}
	defer func() {
		// Close reports a cancelled stream that no request has waited for, which is no fault.
		if closeErr := dev.Close(); !errors.Is(closeErr, context.Canceled) {
			err = errors.Join(err, closeErr)
		}
	}()
	svc, err := newService(context.WithoutCancel(ctx), dev)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	log.Printf("serving http://%s", listener.Addr())
	return serve(ctx, listener, handler(svc))
}

// serve answers requests until ctx ends, and then lets those under way finish.
func serve(ctx context.Context, listener net.Listener, h http.Handler) error {
	server := &http.Server{Handler: h, ReadTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	grace, cancel := context.WithTimeout(context.Background(), gracePeriod)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		log.Printf("closing the remaining connections: %v", err)
	}
	return server.Close() // which cancels their requests, and so their streams
}
