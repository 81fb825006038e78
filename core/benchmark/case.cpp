#include "core/benchmark/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/benchmark/statistics.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/benchmark/transfers.hpp"

namespace shakedown {
namespace {

TimedBatch on_device_clock(Stream& stream, const Case::Work& work) {
  const std::shared_ptr<Event> start = stream.device().make_event();
  const std::shared_ptr<Event> stop = stream.device().make_event();
  return [&stream, &work, start, stop](Count batch) {
    stream.record(*start);
    for (Count i = 0; i < batch; ++i) work(stream);
    stream.record(*stop);
    return stop->since(*start);
  };
}

}  // namespace

Case::Case(const Benchmark& benchmark, const CaseSettings& settings, const CaseHooks& hooks,
           Stream& stream, Outcome& outcome, std::vector<TraceRecorder>& traces)
    : benchmark_(benchmark),
      settings_(settings),
      hooks_(hooks),
      stream_(&stream),
      outcome_(outcome),
      traces_(traces) {}

Stream& Case::peer() {
  if (settings_.peer == nullptr) throw Skipped("needs two GPUs on the node");
  if (!peer_stream_) peer_stream_ = settings_.peer->make_stream();
  return *peer_stream_;
}

const Array& Case::add_array(std::string name, ElementType type, Shape shape, Location where) {
  return arrays_.emplace_back(where.is_on_peer ? peer() : *stream_, std::move(name), type,
                              std::move(shape), where);
}

const Array& Case::add_output(std::string name, ElementType type, Shape shape, Location where) {
  const Array& array = add_array(std::move(name), type, std::move(shape), where);
  array.poison();
  outputs_.push_back({&array, false});
  return array;
}

const Array& Case::begin_verifying(const void* data) {
  const auto output =
      std::ranges::find(outputs_, data, [](const Output& one) { return one.array->data(); });
  if (output == outputs_.end()) throw Error("only an array from Case::output can be verified");
  output->verified = true;
  hooks_.before_verifying(*output->array);
  return *output->array;
}

Timing Case::time(const Work& work) { return time_batches(on_device_clock(*stream_, work)); }

Timing Case::time(const Work& work, const Work& reset) {
  const TimedBatch timed = on_device_clock(*stream_, work);
  SamplingPolicy one_at_a_time = settings_.sampling;
  one_at_a_time.largest_batch = 1;
  return sample(
      [&](Count batch) {
        reset(*stream_);
        return timed(batch);
      },
      one_at_a_time);
}

Timing Case::time_batches(const TimedBatch& run) { return sample(run, settings_.sampling); }

Timing Case::time_once(const std::function<Timing()>& run) {
  return measure([] {}, run);
}

Timing Case::sample(const TimedBatch& run, const SamplingPolicy& policy) {
  Count batch = 1;
  const auto prepare = [&] {
    batch = warm_up(run, policy, hooks_.agree);
    // What the warm-up wrote must not pass for the work that was timed.
    for (const Output& output : outputs_) {
      if (!output.verified) output.array->poison();
    }
  };
  return measure(prepare, [&] { return Timing{take_samples(run, batch, policy, hooks_.agree)}; });
}

Timing Case::measure(const std::function<void()>& prepare, const std::function<Timing()>& run) {
  const bool first = first_timing_.empty();
  stream_->wait();
  if (first) hooks_.meet();
  prepare();
  if (first) hooks_.under_load(true);
  Timing timing = run();
  stream_->wait();
  if (first) {
    hooks_.under_load(false);
    first_timing_ = timing.seconds;
  }
  return timing;
}

void Case::report_rate(const std::string& metric, double work, const Timing& time) {
  std::vector<double> rates = time.seconds;
  for (double& rate : rates) rate = work == 0 ? 0 : work / rate;
  report(metric, std::move(rates));
}

void Case::report_latency(const Timing& time) {
  std::vector<double> microseconds = time.seconds;
  for (double& sample : microseconds) sample *= 1e6;
  report("latency", std::move(microseconds));
}

void Case::report(const std::string& metric, std::vector<double> samples) {
  if (samples.empty() || !std::ranges::all_of(samples, [](double x) { return std::isfinite(x); })) {
    throw Error(fmt::format("{} is not a finite number; the clock may have stopped", metric));
  }
  outcome_.readings.push_back({benchmark_.metric(metric).name, std::move(samples)});
}

void Case::compare_with(const Peak& peak) {
  const Reading& main = outcome_.readings.at(0);
  const std::string& unit = benchmark_.metric(main.metric).unit;
  if (const double rate = summarise(main.samples).median; rate > peak.limit) {
    throw Error(fmt::format(
        "{:.4g} {} is more than the hardware can do ({:.4g} at most): work was left out, or the "
        "clock is wrong",
        rate, unit, peak.limit));
  }
  if (peak.rate == 0) return;
  std::vector<double> fractions = main.samples;
  for (double& fraction : fractions) fraction /= peak.rate;
  report("fraction_of_peak", std::move(fractions));
}

void Case::trace(const std::string& name, const std::string& unit, double value) {
  const auto found =
      std::ranges::find(traces_, name, [](const TraceRecorder& one) { return one.trace().name; });
  (found == traces_.end() ? traces_.emplace_back(name, unit) : *found).add(clock_.elapsed(), value);
}

void Case::add_caveat(const std::string& text) {
  outcome_.message += (outcome_.message.empty() ? "" : "; ") + text;
}

void Case::report_with_transfers() {
  std::vector<const Array*> inputs;
  std::vector<const Array*> outputs;
  for (const Array& array : arrays_) {
    (std::ranges::count(outputs_, &array, &Output::array) > 0 ? outputs : inputs).push_back(&array);
  }
  const double copying = time_transfers(inputs, outputs, *stream_).count();
  std::vector<double> rates = outcome_.readings.at(0).samples;
  for (Count i = 0; i < rates.size(); ++i)
    rates[i] *= first_timing_.at(i) / (first_timing_.at(i) + copying);
  report(benchmark_.metric_with_transfers(), std::move(rates));
  if (splits_time(benchmark_)) report("transfer_time", {copying});
}

void Case::run() {
  try {
    benchmark_.run(*this);
  } catch (const WrongResult& wrong) {
    try {
      hooks_.dump(arrays_);
    } catch (const Error& also) {
      throw WrongResult(fmt::format("{}; and it was not dumped: {}", wrong.what(), also.what()));
    }
    throw;
  }
  if (first_timing_.empty()) throw Error("the benchmark timed nothing");
  if (std::ranges::min(first_timing_) < 0) throw DeviceError("the device's clock ran backwards");
  if (outputs_.empty()) throw Error("the benchmark has no output to verify");
  for (const Output& output : outputs_) {
    if (!output.verified) throw Error("the output " + output.array->name() + " was not verified");
  }
  hooks_.dump(arrays_);
  if (benchmark_.counts_transfers && device().info().is_gpu()) report_with_transfers();
  if (splits_time(benchmark_)) report("compute_time", first_timing_);
  report("time", first_timing_);
}

Outcome run_case(const Benchmark& benchmark, const CaseSettings& settings, Device& device,
                 const CaseHooks& hooks) {
  Outcome outcome;
  std::vector<TraceRecorder> traces;
  const auto end_as = [&](Status status, const std::exception& cause) {
    outcome.status = status;
    outcome.message = cause.what();
    outcome.readings.clear();  // a wrong result has no speed
    std::erase_if(outcome.parts, [](const Outcome& part) { return !is_failure(part.status); });
  };
  try {
    if (benchmark.needs_gpu() && !device.info().is_gpu()) throw Skipped("needs a GPU");
    const std::unique_ptr<Stream> stream = device.make_stream();
    const Stopwatch clock;
    Seconds set_up{};
    CaseHooks timed = hooks;
    timed.meet = [&] {
      set_up = clock.elapsed();
      hooks.meet();
    };
    Case(benchmark, settings, timed, *stream, outcome, traces).run();
    if (splits_time(benchmark)) outcome.readings.push_back({"setup_time", {set_up.count()}});
  } catch (const Skipped& cause) {
    end_as(Status::skipped, cause);
  } catch (const WrongResult& cause) {
    end_as(Status::wrong, cause);
  } catch (const DeviceError& cause) {
    end_as(Status::error, cause);
    outcome.device_is_suspect = true;
  } catch (const std::bad_alloc&) {
    end_as(Status::error, OutOfMemory("cannot allocate host memory"));
    outcome.lacked_memory = true;
  } catch (const OutOfMemory& cause) {
    end_as(Status::error, cause);
    outcome.lacked_memory = true;
  } catch (const std::exception& cause) {
    end_as(Status::error, cause);
  }
  for (const TraceRecorder& recorder : traces) outcome.traces.push_back(recorder.trace());
  return outcome;
}

}  // namespace shakedown
