package terminal

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Screen shows one frame after another: in place on a terminal, and otherwise with a rule between them.
type Screen struct {
	Out io.Writer
	// Stream is set if the frames are documents, which follow each other as they are.
	Stream bool
	last   string
}

// Redraws reports whether each frame replaces the last.
func (s *Screen) Redraws() bool { return !s.Stream && Interactive(s.Out) }

// Show draws a frame, unless it is the same as the last.
func (s *Screen) Show(frame string) error {
	text := frame
	switch {
	case frame == s.last:
		return nil
	case s.Redraws():
		// Wrapping is off while it is drawn, so that the top of the frame never scrolls away.
		text = "\x1b[H\x1b[J\x1b[?7l" + fit(frame, s.height()) + "\x1b[?7h"
	case s.last != "" && !s.Stream:
		text = "---\n" + frame
	}
	s.last = frame
	_, err := io.WriteString(s.Out, text)
	return err
}

func (s *Screen) height() int {
	if file, isFile := s.Out.(*os.File); isFile {
		if _, height, err := term.GetSize(int(file.Fd())); err == nil {
			return height
		}
	}
	return 0
}

// fit cuts a frame to a screen's height, less a line for the cursor. Zero is an unknown height.
func fit(frame string, height int) string {
	lines := strings.SplitAfter(strings.TrimSuffix(frame, "\n"), "\n")
	if height < 3 || len(lines) < height {
		return frame
	}
	return strings.Join(lines[:height-2], "") + "... and " + Count(len(lines)-height+2, "more line") + "\n"
}
