package check

import (
	"context"
	"fmt"

	"github.com/amber/amber/tensor"
)

// Call is a host function, as vm.WithHostFunc takes it.
type Call = func(ctx context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error)

// Calls returns the custom calls with which programs check themselves. Each takes a value and the expected one.
func Calls() map[string]Call {
	return map[string]Call{
		"check.expect_eq": call(func(string) (Rule, error) { return Rule{}, nil }),
		"check.expect_almost_eq": call(func(config string) (rule Rule, err error) {
			if _, err := fmt.Sscan(config, &rule.Absolute); err != nil || !(rule.Absolute >= 0) {
				return rule, fmt.Errorf("expected a tolerance, found %q", config)
			}
			return rule, nil
		}),
		"check.expect_close": call(func(config string) (Rule, error) {
			rule := Rule{InULPs: true}
			if _, err := fmt.Sscan(config, &rule.MinULPs, &rule.MaxULPs); err != nil {
				return rule, fmt.Errorf("expected the least and the most ULPs, found %q", config)
			}
			return rule, nil
		}),
	}
}

func call(ruleOf func(config string) (Rule, error)) Call {
	return func(_ context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
		rule, err := ruleOf(config)
		if err != nil {
			return nil, err
		}
		if len(args) != 2 {
			return nil, fmt.Errorf("expected a value and the expected one, found %d operands", len(args))
		}
		if err := rule.Compare(args[0], args[1]); err != nil {
			return nil, fmt.Errorf("check failed: %w", err)
		}
		return nil, nil
	}
}
