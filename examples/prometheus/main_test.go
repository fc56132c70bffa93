package main

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	tm "github.com/tidemark/tidemark"
)

func TestAScrapeShowsTheDevice(t *testing.T) {
	dev, err := tm.Open("cpu")
	if err != nil {
		t.Fatal(err)
	}
	s, gate := dev.NewStream(t.Context()), dev.NewGate("held")
	s.After(gate.Event())
	for range 3 {
		s.Do(func(context.Context) error { return nil })
	}
	for path, want := range map[string]string{"/metrics": `tidemark_commands_in_flight{device="cpu"} 3`, "/dump": `waits for gate "held"`} {
		response := httptest.NewRecorder()
		handler(dev).ServeHTTP(response, httptest.NewRequest("GET", path, nil))
		if !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s lacks %s:\n%s", path, want, response.Body)
		}
	}
	gate.Open()
	if err := dev.Close(); err != nil {
		t.Error(err)
	}
}
