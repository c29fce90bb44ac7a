package main

import (
	"fmt"
	"math"
	"os"

	"github.com/go-audio/wav"
)

// readWAV returns the sound in a file as one channel at Whisper's rate, between -1 and 1.
func readWAV(path string) ([]float32, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const integers, extensible = 1, 0xFFFE
	decoder := wav.NewDecoder(file)
	if !decoder.IsValidFile() || decoder.BitDepth < 16 || decoder.WavAudioFormat != integers && decoder.WavAudioFormat != extensible {
		return nil, fmt.Errorf("%s: expected a WAV file of integers with 16 bits or more", path)
	}
	sound, err := decoder.FullPCMBuffer()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	channels := sound.Format.NumChannels
	mono, scale := make([]float32, sound.NumFrames()), float32(math.Ldexp(1/float64(channels), 1-int(decoder.BitDepth)))
	for i, sample := range sound.Data[:len(mono)*channels] {
		mono[i/channels] += float32(sample) * scale
	}
	return resample(mono, float64(sound.Format.SampleRate)/rate), nil
}

// resample takes a sample every step, as the mean under a triangle, which is filter enough for speech.
func resample(samples []float32, step float64) []float32 {
	result, reach := make([]float32, int(float64(len(samples))/step)), max(step, 1)
	for i := range result {
		centre := float64(i) * step
		var sum, weights float64
		for k := max(int(math.Ceil(centre-reach)), 0); k < len(samples) && float64(k) < centre+reach; k++ {
			weight := 1 - math.Abs(float64(k)-centre)/reach
			sum += weight * float64(samples[k])
			weights += weight
		}
		result[i] = float32(sum / weights)
	}
	return result
}
