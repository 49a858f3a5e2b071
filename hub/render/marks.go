package render

import (
	"errors"
	"io"
)

// maxMarks bounds one document. A parser builds all of it, at some hundreds of bytes a value, before any can be counted.
const maxMarks = 1_000_000

// Marks counts the characters of YAML or JSON that could begin a value, without parsing it.
func Marks(text []byte) (count int) {
	for i, c := range text {
		switch c {
		case ',', ':', '[', '{', '?':
			count++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}

// markedReader fails once it has passed more than maxMarks.
type markedReader struct {
	io.Reader
	marks int
}

func (r *markedReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if r.marks += Marks(into[:n]); r.marks > maxMarks {
		return 0, errors.New("too many values")
	}
	return n, err
}
