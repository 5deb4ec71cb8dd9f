package budget

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkIsBoundedAndHangingWorkGivesItsShareBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 50, time.Second)
		var started atomic.Int32
		hang := make(chan struct{})
		defer close(hang)
		for range 4 {
			go func() {
				_ = b.NewAccount().Spend(t.Context(), 1, func() error { started.Add(1); <-hang; return nil })
			}()
		}
		synctest.Wait()
		if n := started.Load(); n != 2 {
			t.Fatalf("%d ran at once, want the 2 that fit", n)
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if n := started.Load(); n != 4 {
			t.Fatalf("%d have started although the first two hang, want 4", n)
		}
		if err := b.NewAccount().Spend(t.Context(), 1000, func() error { return nil }); err != nil {
			t.Fatalf("work larger than the budget: %v", err)
		}
	})
}

func TestMembersThatKeepHangingQueueApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 50, time.Second)
		hang := make(chan struct{})
		defer close(hang)
		for range 10 {
			member := b.NewAccount()
			for range 20 {
				go func() { _ = member.Spend(t.Context(), 100, func() error { <-hang; return nil }) }()
			}
		}
		time.Sleep(25 * time.Second)
		began := time.Now()
		if err := b.NewAccount().Spend(t.Context(), 100, func() error { return nil }); err != nil || time.Since(began) > 0 {
			t.Errorf("a quick member waited %s behind slow ones, error %v", time.Since(began), err)
		}
	})
}

func TestSlowMembersKeepTheirSharesLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 100, time.Second)
		var running, most atomic.Int32
		var members sync.WaitGroup
		for range 10 {
			member := b.NewAccount()
			member.Knock(t.Context(), func(context.Context) error { return errors.New("no answer") })
			members.Go(func() {
				for range 3 {
					_ = member.Spend(t.Context(), 100, func() error {
						most.Store(max(most.Load(), running.Add(1)))
						time.Sleep(4 * time.Second)
						running.Add(-1)
						return nil
					})
				}
			})
		}
		members.Wait()
		if n := most.Load(); n != 1 {
			t.Errorf("%d ran at once, want the 1 that fits", n)
		}
	})
}
