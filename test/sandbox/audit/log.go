package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// Policy is the audit policy that Log expects the API server to follow.
const Policy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  users: ["system:apiserver"]
- level: Metadata
  verbs: [watch]
  omitStages: [ResponseComplete]
- level: Metadata
  omitStages: [ResponseStarted]
`

// Log is the path of an audit log.
type Log string

// Mark is a position in a log. The zero Mark is its start.
type Mark int64

// Mark returns the present end of the log.
func (l Log) Mark() Mark {
	info, err := os.Stat(string(l))
	if err != nil {
		return 0 // Since reports a missing log.
	}
	return Mark(info.Size())
}

// Since returns the requests logged after the mark, oldest first.
func (l Log) Since(mark Mark) (Requests, error) {
	file, err := os.Open(string(l))
	if err != nil {
		return nil, fmt.Errorf("cannot read the audit log (is auditing on?): %w", err)
	}
	defer func() { _ = file.Close() }()

	// A mark may fall inside a line that was being written, so start at the next line's beginning.
	if _, err := file.Seek(max(0, int64(mark)-1), io.SeekStart); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(file)
	var requests Requests
	for skip := mark > 0; ; skip = false {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return requests, nil
		}
		if err != nil {
			return nil, err
		}
		if skip {
			continue
		}
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("cannot decode a line of %s: %w", l, err)
		}
		requests = append(requests, e.request())
	}
}

// event is the part of audit.k8s.io/v1 Event that we read.
type event struct {
	Verb                     string
	RequestURI               string
	User                     struct{ Username string }
	ObjectRef                struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus           struct{ Code int }
	RequestReceivedTimestamp time.Time
}

func (e event) request() Request {
	return Request{
		User:        e.User.Username,
		Verb:        e.Verb,
		Resource:    e.ObjectRef.Resource,
		Subresource: e.ObjectRef.Subresource,
		Namespace:   e.ObjectRef.Namespace,
		Name:        e.ObjectRef.Name,
		URI:         e.RequestURI,
		Code:        e.ResponseStatus.Code,
		Time:        e.RequestReceivedTimestamp,
	}
}
