// The cycle loop around a CXXRTL design, for ctypes. Everything else is in Python.

#include <algorithm>
#include <fstream>

#include <cxxrtl/cxxrtl_vcd.h>

#include "design.cc"

namespace {

struct simulation {
	cxxrtl_design::p_top top;
	cxxrtl::debug_items items;
	cxxrtl::vcd_writer vcd;
	std::ofstream waveform;
	bool one_pass;
	uint64_t cycle = 0, first = 0, last = 0; // the waveform holds the cycles in [first, last)

	simulation() {
		one_pass = top.eval();
		top.step();
	}

	bool recording() const { return first <= cycle && cycle < last; }

	// Evaluates a rising edge. Until `finish`, the ports show what they held just before it.
	void rise() {
		if (!one_pass || recording()) {
			top.p_clk.set(false);
			top.step();
			record(0);
		}
		top.p_clk.set(true);
		top.prev_p_clk.set(false);
		top.eval();
	}

	void finish() {
		top.commit();
		if (recording()) {
			top.step();
			record(5);
		}
		cycle++;
	}

	void record(unsigned phase) {
		if (!recording())
			return;
		vcd.sample(10 * cycle + phase);
		waveform << vcd.buffer;
		vcd.buffer.clear();
	}
};

// One field of a stream: `words` 32-bit words an entry, for the low words of a port.
struct column {
	uint32_t *port, *values;
	size_t words;
};

struct stream {
	uint32_t *valid, *ready;
	column *columns;
	size_t width, length, done;
	uint64_t *cycles; // when each entry crossed
	bool *pauses;     // a repeating pattern of the cycles in which our end holds back
	size_t period;
	bool offered;

	bool paused(uint64_t cycle) const { return period && pauses[cycle % period]; }
};

template <size_t Bits> uint32_t *words(cxxrtl::value<Bits> &port) { return port.data; }
template <size_t Bits> uint32_t *words(cxxrtl::wire<Bits> &port) { return port.curr.data; }

} // namespace

extern "C" {

simulation *create() { return new simulation; }

void destroy(simulation *sim) { delete sim; }

uint64_t cycle(simulation *sim) { return sim->cycle; }

uint32_t *port(simulation *sim, const char *name, size_t *bits) {
#define PORT(text, member, width) \
	if (std::string(name) == text) \
		return *bits = width, words(sim->top.member);
#include "ports.inc"
	return nullptr;
}

void start_waveform(simulation *sim, const char *path, uint64_t first, uint64_t last) {
	sim->first = first;
	sim->last = last;
	sim->waveform.open(path);
	sim->top.debug_info(&sim->items, nullptr, "");
	sim->vcd.timescale(1, "ns");
	sim->vcd.add_without_memories(sim->items);
}

bool end_waveform(simulation *sim) {
	sim->last = 0;
	sim->waveform.close();
	return sim->waveform.good();
}

// Drives one pin from `levels` and records another, a cycle an entry.
void play(simulation *sim, uint32_t *in, const uint8_t *levels, uint32_t *out, uint8_t *seen,
          size_t cycles) {
	for (size_t i = 0; i < cycles; i++) {
		*in = levels[i];
		sim->rise();
		seen[i] = *out;
		sim->finish();
	}
}

// Feeds `in` and drains `out`, at most `window` entries apart, for up to `cycles` cycles.
void pump(simulation *sim, stream *in, stream *out, size_t window, size_t cycles) {
	for (; cycles && (in->done < in->length || out->done < out->length); cycles--) {
		bool due = in->done < in->length && in->done < out->done + window;
		*in->valid = in->offered |= due && !in->paused(sim->cycle);
		*out->ready = out->done < out->length && !out->paused(sim->cycle);
		if (due) {
			// A pause shows some other entry, which the design must ignore.
			size_t entry = in->offered ? in->done : sim->cycle % in->length;
			for (column *c = in->columns; c < in->columns + in->width; c++)
				std::copy_n(c->values + entry * c->words, c->words, c->port);
		}
		sim->rise();
		if (*in->valid && *in->ready) {
			in->cycles[in->done++] = sim->cycle;
			in->offered = false;
		}
		if (*out->valid && *out->ready) {
			for (column *c = out->columns; c < out->columns + out->width; c++)
				std::copy_n(c->port, c->words, c->values + out->done * c->words);
			out->cycles[out->done++] = sim->cycle;
		}
		sim->finish();
	}
	*in->valid = *out->ready = 0;
}
}
