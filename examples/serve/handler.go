package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"

	tm "github.com/tidemark/tidemark"
)

const (
	maxSignalSize  = 16 << 20
	urgentPriority = 1 // above the default, 0
)

var errBadRequest = errors.New("bad request")

func handler(svc *service) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /channels/{channel}", endpoint(func(r *http.Request, req request) ([]byte, error) {
		return svc.readPreview(r.Context(), req)
	}))
	mux.Handle("POST /channels/{channel}", endpoint(func(r *http.Request, req request) ([]byte, error) {
		signal, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errBadRequest, err)
		}
		if len(signal) == 0 {
			return nil, fmt.Errorf("%w: the body must hold a signal", errBadRequest)
		}
		return svc.smoothSignal(r.Context(), req, signal)
	}))
	return http.MaxBytesHandler(mux, maxSignalSize)
}

// An endpoint returns the body of its response.
type endpoint func(*http.Request, request) ([]byte, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body []byte
	req, err := parseRequest(r)
	if err == nil {
		body, err = e(r, req)
	}
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(body) // it fails only if the client has gone
	case errors.As(err, new(*http.MaxBytesError)):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	case errors.Is(err, errBadRequest):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, tm.ErrOutOfMemory):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		if r.Context().Err() == nil { // a hang-up is no fault of the service
			log.Printf("%s %s: %v", r.Method, r.URL, err)
		}
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func parseRequest(r *http.Request) (req request, err error) {
	query := r.URL.Query()
	req.channel, err = strconv.Atoi(r.PathValue("channel"))
	if err != nil || req.channel < 0 || req.channel >= channelCount {
		return req, fmt.Errorf("%w: the channel must be from 0 to %d", errBadRequest, channelCount-1)
	}
	req.rounds, err = strconv.Atoi(cmp.Or(query.Get("rounds"), "1"))
	if err != nil || req.rounds < 0 || req.rounds > maxRounds {
		return req, fmt.Errorf("%w: rounds must be from 0 to %d", errBadRequest, maxRounds)
	}
	urgent, err := strconv.ParseBool(cmp.Or(query.Get("urgent"), "false"))
	if err != nil {
		return req, fmt.Errorf("%w: urgent must be true or false", errBadRequest)
	}
	if urgent {
		req.priority = urgentPriority
	}
	return req, nil
}
