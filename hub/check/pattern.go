package check

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxPattern      = 4096
	maxPatternDepth = 200
	maxCaptures     = 32
)

// matcher matches Lua patterns. It replaces gopher-lua's, which backtracks
// without ever looking at the context.
type matcher struct {
	meter         *meter
	text, pattern string
	start, end    int
	captures      []capture
	depth         int
}

type capture struct {
	start, end     int
	open, position bool
}

func (m *meter) newMatcher(l *lua.LState) *matcher {
	return &matcher{meter: m, text: l.CheckString(1), pattern: l.CheckString(2)}
}

func (p *matcher) fail(reason string) {
	p.meter.state.RaiseError("invalid pattern: %s", reason)
}

// search finds the first match at or after from.
func (p *matcher) search(from int) bool {
	if len(p.pattern) > maxPattern {
		p.fail("too long")
	}
	pattern, anchored := strings.CutPrefix(p.pattern, "^")
	for p.start = from; p.start <= len(p.text); p.start++ {
		p.captures, p.depth = p.captures[:0], 0
		if matched := p.match(p.start, pattern); matched || anchored {
			return matched
		}
	}
	return false
}

// resume is where the search for the next match starts.
func (p *matcher) resume() int {
	if strings.HasPrefix(p.pattern, "^") {
		return len(p.text) + 1
	}
	return max(p.end, p.start+1)
}

// values returns the captures, or the whole match if there are none.
func (p *matcher) values() []lua.LValue {
	if len(p.captures) == 0 {
		return []lua.LValue{lua.LString(p.text[p.start:p.end])}
	}
	values := make([]lua.LValue, len(p.captures))
	for i, c := range p.captures {
		switch {
		case c.open:
			p.fail("a capture is not closed")
		case c.position:
			values[i] = lua.LNumber(c.start + 1)
		default:
			values[i] = lua.LString(p.text[c.start:c.end])
		}
	}
	return values
}

// match reports whether the pattern matches at an offset, and sets p.end if so.
func (p *matcher) match(at int, pattern string) bool {
	if p.depth++; p.depth > maxPatternDepth {
		p.fail("too complex")
	}
	defer func() { p.depth-- }()
	for at >= 0 {
		p.meter.poll()
		switch {
		case pattern == "" || pattern == "$":
			p.end = at
			return pattern == "" || at == len(p.text)
		case pattern[0] == '(':
			return p.openCapture(at, pattern[1:])
		case pattern[0] == ')':
			return p.closeCapture(at, pattern[1:])
		case len(pattern) > 1 && pattern[0] == '%' && strings.IndexByte("bf0123456789", pattern[1]) >= 0:
			at, pattern = p.special(at, pattern[1], pattern[2:])
		default:
			item, rest := p.cutItem(pattern)
			if rest != "" && strings.IndexByte("*+-?", rest[0]) >= 0 {
				return p.repeat(at, item, rest[0], rest[1:])
			}
			if !p.accepts(at, item) {
				return false
			}
			at, pattern = at+1, rest
		}
	}
	return false
}

func (p *matcher) repeat(at int, item string, quantifier byte, rest string) bool {
	if quantifier == '-' {
		for ; !p.match(at, rest); at++ {
			if !p.accepts(at, item) {
				return false
			}
		}
		return true
	}
	end := at
	for p.accepts(end, item) && (quantifier != '?' || end == at) {
		p.meter.poll()
		end++
	}
	if quantifier == '+' {
		at++
	}
	for ; end >= at; end-- {
		if p.match(end, rest) {
			return true
		}
	}
	return false
}

func (p *matcher) openCapture(at int, rest string) bool {
	if len(p.captures) == maxCaptures {
		p.fail("too many captures")
	}
	rest, position := strings.CutPrefix(rest, ")")
	p.captures = append(p.captures, capture{start: at, end: at, open: !position, position: position})
	if p.match(at, rest) {
		return true
	}
	p.captures = p.captures[:len(p.captures)-1]
	return false
}

func (p *matcher) closeCapture(at int, rest string) bool {
	i := len(p.captures) - 1
	for i >= 0 && !p.captures[i].open {
		i--
	}
	if i < 0 {
		p.fail("unmatched )")
	}
	p.captures[i].end, p.captures[i].open = at, false
	matched := p.match(at, rest)
	p.captures[i].open = !matched
	return matched
}

// special matches %b, %f or a back reference. It returns the next offset, or
// -1, and the rest of the pattern.
func (p *matcher) special(at int, kind byte, pattern string) (int, string) {
	switch kind {
	case 'b':
		if len(pattern) < 2 {
			p.fail("%b needs two characters")
		}
		return p.balanced(at, pattern[0], pattern[1]), pattern[2:]
	case 'f':
		if !strings.HasPrefix(pattern, "[") {
			p.fail("%f needs a set")
		}
		set, rest := p.cutItem(pattern)
		if inItem(p.byteAt(at-1), set) || !inItem(p.byteAt(at), set) {
			return -1, rest
		}
		return at, rest
	}
	i := int(kind) - '1'
	if i < 0 || i >= len(p.captures) || p.captures[i].open {
		p.fail("no such capture")
	}
	earlier := p.text[p.captures[i].start:p.captures[i].end]
	if !strings.HasPrefix(p.text[at:], earlier) {
		return -1, pattern
	}
	return at + len(earlier), pattern
}

func (p *matcher) balanced(at int, opening, closing byte) int {
	if p.byteAt(at) != opening {
		return -1
	}
	for depth, i := 1, at+1; i < len(p.text); i++ {
		switch p.text[i] {
		case closing:
			if depth--; depth == 0 {
				return i + 1
			}
		case opening:
			depth++
		}
	}
	return -1
}

// cutItem splits off the part of a pattern that stands for one character.
func (p *matcher) cutItem(pattern string) (item, rest string) {
	end := 1
	switch pattern[0] {
	case '%':
		end = 2
	case '[':
		if strings.HasPrefix(pattern, "[^") {
			end++
		}
		// A ] in first place is a member of the set.
		for first := end; end < len(pattern) && (end == first || pattern[end] != ']'); end++ {
			if pattern[end] == '%' {
				end++
			}
		}
		end++
	}
	if end > len(pattern) {
		p.fail("it ends after % or inside a set")
	}
	return pattern[:end], pattern[end:]
}

func (p *matcher) byteAt(at int) byte {
	if at < 0 || at >= len(p.text) {
		return 0
	}
	return p.text[at]
}

func (p *matcher) accepts(at int, item string) bool {
	return at < len(p.text) && inItem(p.text[at], item)
}

func inItem(c byte, item string) bool {
	switch item[0] {
	case '.':
		return true
	case '%':
		return inClass(c, item[1])
	case '[':
		set, negated := strings.CutPrefix(item[1:len(item)-1], "^")
		return inSet(c, set) != negated
	}
	return c == item[0]
}

func inSet(c byte, set string) bool {
	found := false
	for set != "" && !found {
		switch {
		case len(set) > 1 && set[0] == '%':
			found, set = inClass(c, set[1]), set[2:]
		case len(set) > 2 && set[1] == '-':
			found, set = set[0] <= c && c <= set[2], set[3:]
		default:
			found, set = c == set[0], set[1:]
		}
	}
	return found
}

func inClass(c, class byte) bool {
	name, negated := class, 'A' <= class && class <= 'Z'
	if negated {
		name += 'a' - 'A'
	}
	var set string
	switch name {
	case 'a':
		set = "a-zA-Z"
	case 'c':
		set = "\x00-\x1f\x7f"
	case 'd':
		set = "0-9"
	case 'l':
		set = "a-z"
	case 'p':
		set = "!-/:-@[-`{-~"
	case 's':
		set = "\t-\r "
	case 'u':
		set = "A-Z"
	case 'w':
		set = "a-zA-Z0-9"
	case 'x':
		set = "0-9a-fA-F"
	case 'z':
		set = "\x00"
	default:
		return c == class
	}
	return inSet(c, set) != negated
}
