// Lengths measures what new input sizes cost a text model.
//
//	go run ./bench/lengths model.bc
//
// It calls the model twice at each length from 1 to 200, on inputs of ones, and prints the time of
// the first calls over that of the second, and the process's resident memory. An input's last
// unknown size is the length, and any other is 1. It needs Linux.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const longest = 200

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: lengths MODEL.bc")
	}
	if err := measure(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func measure(path string) error {
	start := time.Now()
	program, err := vm.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	f, err := program.Func("")
	if err != nil {
		return err
	}
	if _, err := timeCall(f, longest+1); err != nil {
		return err
	}
	fmt.Printf("open and first call  %v\n", time.Since(start).Round(time.Millisecond))

	var totals [2]time.Duration
	for length := 1; length <= longest; length++ {
		for i := range totals {
			elapsed, err := timeCall(f, length)
			if err != nil {
				return err
			}
			totals[i] += elapsed
		}
	}
	fmt.Printf("first calls          %v, which is %.3f of the second calls\n", totals[0].Round(time.Millisecond), totals[0].Seconds()/totals[1].Seconds())

	status, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var size, resident int
	if _, err := fmt.Sscan(string(status), &size, &resident); err != nil {
		return err
	}
	const mib = 1 << 20
	held := program.Memory()
	fmt.Printf("resident             %d MiB, for %d of weights, %d of arenas and %d of plans\n",
		resident*os.Getpagesize()/mib, held.Weights/mib, held.Arenas/mib, held.Plans/mib)
	return nil
}

func timeCall(f *vm.Func, length int) (time.Duration, error) {
	var inputs []*tensor.Tensor
	for _, port := range f.Inputs() {
		size := length
		for axis := range slices.Backward(port.Shape) {
			if port.Shape[axis] == vm.AnySize {
				port.Shape[axis], size = size, 1
			}
		}
		input, err := tensor.Parse(fmt.Sprintf("%s%s=1", shapeText(port.Shape), port.DType))
		if err != nil {
			return 0, err
		}
		inputs = append(inputs, input)
	}
	start := time.Now()
	_, err := f.Call(context.Background(), inputs...)
	return time.Since(start), err
}

func shapeText(shape []int) (text string) {
	for _, size := range shape {
		text += fmt.Sprint(size, "x")
	}
	return text
}
