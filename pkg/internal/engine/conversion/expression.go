package conversion

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/util/version"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// libraries fixes the functions that a rule can call, whichever Kubernetes a member
// runs. Rules are stored, so it may only ever go up.
var libraries = version.MajorMinor(1, 34)

// objectBudget bounds the cost of all expressions for one object, as an API server
// does for its validation rules. Each value that they yield counts too.
const objectBudget = celconfig.RuntimeCELCostBudget

var baseEnv = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(libraries).NewExpressionsEnv().Extend(cel.Variable("parent", cel.DynType), cel.Variable("object", cel.DynType))
})

var selfEnv = sync.OnceValues(func() (*cel.Env, error) {
	env, err := baseEnv()
	if err != nil {
		return nil, err
	}
	return env.Extend(cel.Variable("self", cel.DynType))
})

// expression is a rule's when or value. The nil one stands for none.
type expression struct {
	text    string
	compile func() (compiled, error)
}

type compiled struct {
	program cel.Program
	yields  *cel.Type
}

func newExpression(text string, hasSelf bool) *expression {
	if text == "" {
		return nil
	}
	environment := baseEnv
	if hasSelf {
		environment = selfEnv
	}
	return &expression{text, sync.OnceValues(func() (_ compiled, err error) {
		defer func() {
			if recover() != nil {
				err = errCompilerFails
			}
		}()
		env, err := environment()
		if err != nil {
			return compiled{}, err
		}
		ast, issues := env.Compile(text)
		if issues.Err() != nil {
			first := issues.Errors()[0]
			return compiled{}, fmt.Errorf("not valid CEL at column %d: %s%s", first.Location.Column()+1, first.Message, hint(text, hasSelf))
		}
		program, err := env.Program(ast)
		return compiled{program, ast.OutputType()}, err
	})}
}

// errCompilerFails stands for a panic, as cel-go has for [?self], where self has no static type.
var errCompilerFails = errors.New("CEL cannot compile it; a ? before an item or a key needs an optional value, as in [?self.?name]")

var bareWord = regexp.MustCompile(`^[\w./-]+$`)

func hint(text string, hasSelf bool) string {
	switch {
	case !hasSelf && strings.Contains(text, "self"):
		return "; a rule without from has no self"
	case bareWord.MatchString(text):
		return fmt.Sprintf(`; for that text itself, write "'%s'"`, text)
	}
	return ""
}

func (e *expression) check(condition bool) error {
	if e == nil {
		return nil
	}
	c, err := e.compile()
	if err == nil && condition && !c.yields.IsAssignableType(cel.BoolType) {
		return fmt.Errorf("it has to yield true or false, and yields %s", c.yields)
	}
	return err
}

// budget is the cost that is left for one object.
type budget int64

var errCostly = errors.New("it exceeds the cost limit")

func (b *budget) spend(cost int64) error {
	if *b -= budget(cost); *b < 0 {
		return errCostly
	}
	return nil
}

func (e *expression) evaluate(variables map[string]any, left *budget) (any, error) {
	c, err := e.compile()
	if err != nil {
		return nil, err
	}
	result, details, err := c.program.Eval(variables)
	if err != nil {
		return nil, e.discreet(err)
	}
	if cost := details.ActualCost(); cost != nil {
		*left -= budget(*cost)
	}
	return plain(result, left)
}

// discreet keeps of an error only what cannot hold an object's values.
func (e *expression) discreet(err error) error {
	said := err.Error()
	if key, missing := strings.CutPrefix(said, "no such key: "); missing && strings.Contains(e.text, "."+key) {
		return fmt.Errorf("%s is not set; test for it with has()", key)
	}
	for _, known := range []struct{ said, means string }{
		{"cost limit exceeded", errCostly.Error()},
		{"no such key", "a key is not set"},
		{"no such overload", "a value has a type that it cannot work with"},
		{"type conversion error", "a value cannot be converted to that type"},
		{"out of bounds", "an index is out of bounds"},
		{"overflow", "a number overflows"},
		{"by zero", "it divides by zero"},
	} {
		if strings.Contains(said, known.said) {
			return errors.New(known.means)
		}
	}
	return errors.New("a function refuses its argument")
}

// plain returns a result as it would be decoded from JSON.
func plain(value ref.Val, left *budget) (any, error) {
	const nodeCost = 20
	if err := left.spend(nodeCost); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(value), nil
	case types.String:
		return string(value), left.spend(int64(len(value)))
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(value), left.spend(int64(len(value)))
	case types.Int:
		return int64(value), nil
	case types.Uint:
		if value > math.MaxInt64 {
			return nil, errors.New("a number overflows")
		}
		return int64(value), nil
	case types.Double:
		return number(float64(value))
	case traits.Lister:
		list := []any{}
		for items := value.Iterator(); items.HasNext() == types.True; {
			item, err := plain(items.Next(), left)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	case traits.Mapper:
		fields := Object{}
		for keys := value.Iterator(); keys.HasNext() == types.True; {
			key, ok := keys.Next().(types.String)
			if !ok {
				return nil, errors.New("it yields a map whose keys are not strings")
			}
			field, err := plain(value.Get(key), left)
			if err != nil {
				return nil, err
			}
			fields[string(key)] = field
		}
		return fields, nil
	}
	return nil, fmt.Errorf("it yields a %s, which an object cannot hold; wrap it in string()", value.Type().TypeName())
}

func number(value float64) (any, error) {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return nil, errors.New("it yields a number that is not finite")
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		return int64(value), nil // That is how the server gives it back.
	}
	return value, nil
}
