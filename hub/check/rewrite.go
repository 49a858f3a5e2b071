package check

import (
	"fmt"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// The hooks are local variables whose names no script can spell.
const (
	hookOperand = "(operand)" // one side of ..
	hookFixed   = "(fixed)"   // a price known from the source, then the value
	hookKey     = "(key)"     // a key in a table constructor
	hookValues  = "(values)"  // the call or ... that ends a table constructor
	hookVarargs = "(varargs)" // the implicit table arg
	hookTarget  = "(target)"  // the table that an assignment writes to

	maxNesting = 1000
)

func hookNames() []string {
	return []string{hookOperand, hookFixed, hookKey, hookValues, hookVarargs, hookTarget}
}

// rewrite makes whatever allocates in a chunk call a hook. The new chunk takes
// the hooks as its arguments, in the order of hookNames.
func rewrite(chunk []ast.Stmt) ([]ast.Stmt, error) {
	var r rewriter
	prologue := &ast.LocalAssignStmt{Names: hookNames(), Exprs: []ast.Expr{&ast.Comma3Expr{}}}
	body := r.block(chunk)
	return append([]ast.Stmt{prologue}, body...), r.err
}

type rewriter struct {
	depth int
	err   error
}

func (r *rewriter) block(stmts []ast.Stmt) []ast.Stmt {
	var out []ast.Stmt
	for _, stmt := range stmts {
		if function := namedFunction(stmt); function != nil {
			// Wrapping it in a call would hide its name from its own body.
			out = append(out, &ast.FuncCallStmt{Expr: call(hookFixed, number(closurePrice))})
			r.function(function)
		} else {
			r.stmt(stmt)
		}
		out = append(out, stmt)
	}
	return out
}

func namedFunction(stmt ast.Stmt) *ast.FunctionExpr {
	switch s := stmt.(type) {
	case *ast.FuncDefStmt:
		return s.Func
	case *ast.LocalAssignStmt:
		if len(s.Names) == 1 && len(s.Exprs) == 1 {
			function, _ := s.Exprs[0].(*ast.FunctionExpr)
			return function
		}
	}
	return nil
}

func (r *rewriter) stmt(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.AssignStmt:
		r.exprs(s.Lhs)
		r.exprs(s.Rhs)
		for _, left := range s.Lhs {
			if field, ok := left.(*ast.AttrGetExpr); ok {
				field.Object = hook(hookTarget, field.Object)
			}
		}
	case *ast.LocalAssignStmt:
		r.exprs(s.Exprs)
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.expr(s.Condition), r.block(s.Stmts)
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = r.expr(s.Condition), r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition, s.Then, s.Else = r.expr(s.Condition), r.block(s.Then), r.block(s.Else)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step, s.Stmts = r.expr(s.Init), r.expr(s.Limit), r.expr(s.Step), r.block(s.Stmts)
	case *ast.GenericForStmt:
		r.exprs(s.Exprs)
		// gopher-lua miscompiles a call that starts a longer expression here, as
		// a hook does in (a .. b):gmatch(p). As an argument it is compiled correctly.
		s.Exprs, s.Stmts = []ast.Expr{call(hookValues, s.Exprs...)}, r.block(s.Stmts)
	case *ast.ReturnStmt:
		r.exprs(s.Exprs)
	}
}

func (r *rewriter) exprs(exprs []ast.Expr) {
	for i := range exprs {
		exprs[i] = r.expr(exprs[i])
	}
}

func (r *rewriter) expr(expr ast.Expr) ast.Expr {
	// Compiling takes time quadratic in the depth of an expression.
	if expr != nil && r.depth == maxNesting {
		r.err = fmt.Errorf("line %d: the expression is nested too deeply", expr.Line())
		return expr
	}
	r.depth++
	defer func() { r.depth-- }()

	switch e := expr.(type) {
	case *ast.StringConcatOpExpr:
		e.Lhs, e.Rhs = hook(hookOperand, r.expr(e.Lhs)), hook(hookOperand, r.expr(e.Rhs))
	case *ast.TableExpr:
		r.fields(e.Fields)
		return priced(tablePrice+slotPrice*len(e.Fields), e)
	case *ast.FunctionExpr:
		r.function(e)
		return priced(closurePrice, e)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expr(e.Func), r.expr(e.Receiver)
		r.exprs(e.Args)
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.expr(e.Key)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.expr(e.Expr)
	}
	return expr
}

func (r *rewriter) fields(fields []*ast.Field) {
	for i, field := range fields {
		spreads := i == len(fields)-1 && yieldsMany(field.Value)
		field.Value = r.expr(field.Value)
		if field.Key != nil {
			field.Key = hook(hookKey, r.expr(field.Key))
		} else if spreads {
			field.Value = call(hookValues, field.Value)
		}
	}
}

func (r *rewriter) function(function *ast.FunctionExpr) {
	function.Stmts = r.block(function.Stmts)
	if function.ParList.HasVargs {
		pay := &ast.FuncCallStmt{Expr: call(hookVarargs, &ast.IdentExpr{Value: "arg"})}
		function.Stmts = append([]ast.Stmt{pay}, function.Stmts...)
	}
}

func yieldsMany(expr ast.Expr) bool {
	switch e := expr.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

// hook passes exactly one value through the named hook.
func hook(name string, value ast.Expr) ast.Expr {
	switch e := value.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	wrapped := call(name, value)
	wrapped.AdjustRet = true
	return wrapped
}

// priced wraps a table or function as "hook(price, value) or nil". gopher-lua
// would miscompile a bare call that is assigned to a function's last parameter.
func priced(price int, value ast.Expr) ast.Expr {
	wrapped := &ast.LogicalOpExpr{Operator: "or", Lhs: call(hookFixed, number(price), value), Rhs: &ast.NilExpr{}}
	wrapped.SetLine(value.Line())
	wrapped.SetLastLine(value.LastLine())
	return wrapped
}

func number(n int) ast.Expr {
	return &ast.NumberExpr{Value: strconv.Itoa(n)}
}

// call keeps the position of its last argument, for error messages.
func call(name string, args ...ast.Expr) *ast.FuncCallExpr {
	expr := &ast.FuncCallExpr{Func: &ast.IdentExpr{Value: name}, Args: args}
	expr.SetLine(args[len(args)-1].Line())
	expr.SetLastLine(args[len(args)-1].LastLine())
	return expr
}
