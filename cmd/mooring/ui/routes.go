package ui

import (
	"embed"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

//go:embed static
var static embed.FS

// eventSpacing gathers a busy fleet's changes into a few events a second.
const eventSpacing = 150 * time.Millisecond

func routes(f *fleet) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", serveFile)
	mux.HandleFunc("/api/events", f.board.serveEvents)
	mux.HandleFunc("/api/select", answer(func(r *http.Request) (any, error) {
		selector, err := labels.Parse(r.FormValue("labels"))
		if err != nil {
			return nil, err
		}
		return f.selected(selector), nil
	}))
	mux.HandleFunc("/api/status", answer(func(r *http.Request) (any, error) {
		summary, _, err := f.delivery(r.FormValue("summary"))
		if err != nil {
			return nil, err
		}
		return summary.Status, nil
	}))
	mux.HandleFunc("/api/objects", answer(func(r *http.Request) (any, error) {
		summary, cluster, err := f.delivery(r.FormValue("summary"))
		if err != nil {
			return nil, err
		}
		return readObjects(r.Context(), f.hub, cluster, summary)
	}))
	return mux
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	content, err := static.ReadFile("static" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	_, _ = w.Write(content) // Fails only if the page has gone.
}

// answer sends a value, or why there is none. The page shows either, so neither is a failed request.
func answer(ask func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := ask(r)
		reply := map[string]any{"value": value}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // Fails only if the page has gone.
	}
}

func (b *board) serveEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event string, content tables) bool {
		_, err := fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata: %s\n\n", event, encode(content))
		return err == nil && http.NewResponseController(w).Flush() == nil
	}
	reader := b.subscribe()
	defer b.unsubscribe(reader)

	// Drift can outweigh all the rest, and the first paint does without it.
	snapshot := b.take(reader)
	drift := tables{driftTable: snapshot[driftTable]}
	delete(snapshot, driftTable)
	for open := send("snapshot", snapshot) && send("change", drift); open; {
		select {
		case <-r.Context().Done():
			return
		case <-reader.wake:
		}
		open = send("change", b.take(reader))
		select {
		case <-r.Context().Done():
		case <-time.After(eventSpacing):
		}
	}
}
