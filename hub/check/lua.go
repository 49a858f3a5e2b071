package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// maxUpvalues is Lua 5.1's own limit. gopher-lua has none, and closurePrice needs one.
const maxUpvalues = 60

func compileScript(source string) (*lua.FunctionProto, error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	chunk, err := parse.Parse(strings.NewReader(source), "script")
	var syntax *parse.Error
	if errors.As(err, &syntax) {
		if syntax.Pos.Line == parse.EOF {
			return nil, fmt.Errorf("script: line %d: %s at the end", strings.Count(strings.TrimRight(source, "\n"), "\n")+1, syntax.Message)
		}
		return nil, fmt.Errorf("script: line %d: %s near %q", syntax.Pos.Line, syntax.Message, syntax.Token)
	}
	if err == nil {
		chunk, err = rewrite(chunk)
	}
	var proto *lua.FunctionProto
	if err == nil {
		proto, err = lua.Compile(chunk, "script")
	}
	if err == nil {
		err = checkUpvalues(proto)
	}
	if err != nil {
		return nil, fmt.Errorf("script: %w", err)
	}
	return proto, nil
}

func checkUpvalues(proto *lua.FunctionProto) error {
	if len(proto.DbgUpvalues) > maxUpvalues+len(hookNames()) {
		return fmt.Errorf("line %d: the function has more than %d upvalues", proto.LineDefined, maxUpvalues)
	}
	for _, inner := range proto.FunctionPrototypes {
		if err := checkUpvalues(inner); err != nil {
			return err
		}
	}
	return nil
}

func evaluateScript(ctx context.Context, proto *lua.FunctionProto, object map[string]any, secret bool) error {
	result, err := runScript(ctx, proto, "obj", object, secret)
	if err != nil {
		return err
	}
	return verdict(result, secret)
}

// runScript runs the script in a fresh state, with a copy of the input as a global.
func runScript(ctx context.Context, proto *lua.FunctionProto, global string, input any, secret bool) (lua.LValue, error) {
	ctx, stop := context.WithTimeoutCause(ctx, timeLimit, errTime)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	l := lua.NewState(lua.Options{
		SkipOpenLibs:     true,
		CallStackSize:    callDepthLimit,
		RegistrySize:     256,
		RegistryGrowStep: 1024,
		RegistryMaxSize:  stackSlotLimit,
	})
	defer l.Close()
	m := &meter{Context: ctx, cancel: cancel, state: l, written: map[*lua.LTable]bool{}}
	m.openLibraries()
	l.SetContext(m)

	result, err := m.run(proto, global, toLua(l, input))
	var raised *lua.ApiError
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("script failed: %w", context.Cause(ctx))
	case errors.As(err, &raised) && secret:
		return nil, errors.New("script failed: " + withheld)
	case raised != nil:
		return nil, errors.New("script failed: " + raised.Object.String())
	}
	return result, err
}

func (m *meter) run(proto *lua.FunctionProto, global string, input lua.LValue) (lua.LValue, error) {
	l := m.state
	l.SetGlobal(global, input)
	l.Push(l.NewFunctionFromProto(proto))
	hooks := m.hooks()
	for _, name := range hookNames() {
		l.Push(l.NewFunction(hooks[name]))
	}
	if err := l.PCall(len(hooks), 0, nil); err != nil {
		return nil, err
	}
	// A raw read, as a metamethod would run unprotected here.
	evaluate, ok := l.G.Global.RawGetString("evaluate").(*lua.LFunction)
	if !ok {
		return nil, errors.New("script does not define evaluate()")
	}
	if err := l.CallByParam(lua.P{Fn: evaluate, NRet: 1, Protect: true}, input); err != nil {
		return nil, err
	}
	return l.Get(-1), nil
}

func verdict(result lua.LValue, secret bool) error {
	table, ok := result.(*lua.LTable)
	if !ok || table.RawGetString("healthy").Type() != lua.LTBool {
		return errors.New("evaluate() must return {healthy=bool, message=string}")
	}
	message := lua.LVAsString(table.RawGetString("message"))
	switch {
	case table.RawGetString("healthy") == lua.LTrue:
		return nil
	case secret:
		return errors.New("script says not healthy: " + withheld)
	case strings.TrimSpace(message) == "":
		return errors.New("script says not healthy")
	}
	return errors.New(message)
}

func push(l *lua.LState, values ...lua.LValue) int {
	for _, value := range values {
		l.Push(value)
	}
	return len(values)
}
