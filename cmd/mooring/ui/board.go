package ui

import (
	"bytes"
	"encoding/json"
	"maps"
	"sync"
)

// The board's tables, which static/server.js mirrors.
const (
	sessionTable  = "session"
	feedTable     = "feeds"
	clusterTable  = "clusters"
	profileTable  = "profiles"
	deliveryTable = "deliveries"
	driftTable    = "drift"
)

// tables holds rows by table and key. Among changes, a nil row is one that is gone.
type tables map[string]map[string]json.RawMessage

func (t tables) set(table, key string, row json.RawMessage) {
	if t[table] == nil {
		t[table] = map[string]json.RawMessage{}
	}
	t[table][key] = row
}

// board holds what pages show, and what each has yet to be told. A slow page
// holds nobody up, and is owed no more than the latest version of each row.
type board struct {
	mu      sync.Mutex
	rows    tables
	readers map[*reader]struct{}
}

type reader struct {
	unread tables
	wake   chan struct{}
}

func newBoard() *board {
	return &board{rows: tables{}, readers: map[*reader]struct{}{}}
}

func (b *board) post(table, key string, row any) { b.change(table, key, encode(row)) }

func (b *board) remove(table, key string) { b.change(table, key, nil) }

func (b *board) change(table, key string, row json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes.Equal(b.rows[table][key], row) {
		return
	}
	if b.rows.set(table, key, row); row == nil {
		delete(b.rows[table], key)
	}
	for r := range b.readers {
		r.unread.set(table, key, row)
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// subscribe returns a reader to whom the whole board is unread.
func (b *board) subscribe() *reader {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := &reader{unread: tables{}, wake: make(chan struct{}, 1)}
	for table, rows := range b.rows {
		r.unread[table] = maps.Clone(rows)
	}
	b.readers[r] = struct{}{}
	return r
}

func (b *board) unsubscribe(r *reader) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.readers, r)
}

func (b *board) take(r *reader) tables {
	b.mu.Lock()
	defer b.mu.Unlock()
	unread := r.unread
	r.unread = tables{}
	return unread
}

// encode returns one line of JSON.
func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Rows are made of what was decoded from JSON.
	}
	return data
}
