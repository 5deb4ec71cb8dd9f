package budget

import (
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
			members.Go(func() {
				_ = member.Knock(func() error { time.Sleep(time.Second); return nil })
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

func TestAQuickAnswerTakesAMemberOutOfTheSlowQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100, 100, time.Second)
		hanging, recovered := b.NewAccount(), b.NewAccount()
		for _, member := range []*Account{hanging, recovered} {
			_ = member.Knock(func() error { time.Sleep(time.Second); return nil })
		}
		hang := make(chan struct{})
		defer close(hang)
		go func() { _ = hanging.Spend(t.Context(), 100, func() error { <-hang; return nil }) }()
		synctest.Wait()

		_ = recovered.Knock(func() error { return nil })
		began := time.Now()
		if err := recovered.Spend(t.Context(), 100, func() error { return nil }); err != nil || time.Since(began) > 0 {
			t.Errorf("it waited %s, error %v", time.Since(began), err)
		}
	})
}
