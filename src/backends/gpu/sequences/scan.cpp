// Running totals in the order of graph/sequences.h. A block walks along a few lines, a tile at a
// time. The tile passes through shared memory, so that loads and stores are coalesced although each
// thread takes consecutive elements. If there are too few lines to fill the device, they are cut
// into spans: one launch finds the spans' totals, one turns these into offsets, and one scans.

#include <algorithm>

#include "backends/gpu/kernels/spread.h"
#include "backends/gpu/sequences/sequence_call.h"
#include "base/shape_math.h"
#include "graph/sequences.h"

namespace frit::gpu {
namespace {

using graph::kScanRadix;

// One block walks this many tiles in the time of two more launches.
constexpr std::int64_t kTilesWorthTwoLaunches = 4;

class Scan {
 public:
  explicit Scan(SequenceCall& call)
      : call_(call),
        source_(call.source()),
        dtype_(source_.dtype),
        index_(call.index()),
        combine_(combine_of(call.operation())),
        threads_(call.settings().block_threads),
        run_(std::min(kScanRadix, power_of_two_above(source_.length))) {
    while (threads_ * (run_ + 3) * item_size(dtype_) > call.settings().shared_bytes) threads_ /= 2;
    const std::int64_t neighbours = std::max(source_.neighbours(), call.result().neighbours());
    const auto fewest_lines =
        std::min<std::int64_t>({power_of_two_above(neighbours), kWarpThreads, threads_});
    width_ = std::min(threads_ / fewest_lines,
                      power_of_two_above(divide_rounding_up(source_.length, run_)));
    groups_ = divide_rounding_up(source_.count(), lines_per_block());
    span_ = choose_span();
    spans_ = divide_rounding_up(source_.length, span_);
  }

  void run() && {
    if (spans_ == 1) return walk(Goal::Results);
    for (std::int64_t count = spans_; count > 1; count = divide_rounding_up(count, kScanRadix)) {
      outer_levels_.push_back({table_length_, count});
      table_length_ += count;
    }
    table_ = call_.scratch(table_bytes());
    walk(Goal::Totals);
    find_offsets();
    walk(Goal::Results);
  }

 private:
  enum class Goal : std::uint8_t { Totals, Results };

  /// A level above the spans, as a part of each line's row in the table.
  struct OuterLevel {
    std::int64_t first;
    std::int64_t count;
  };

  std::int64_t lines_per_block() const { return threads_ / width_; }
  std::int64_t tile() const { return run_ * width_; }
  std::int64_t table_bytes() const { return source_.count() * table_length_ * item_size(dtype_); }
  bool is_interleaved() const { return call_.result().neighbours() > 1; }

  // A whole line, or else a power of the radix.
  std::int64_t choose_span() const {
    const std::int64_t length = source_.length;
    if (groups_ >= call_.wanted_blocks() || length <= kTilesWorthTwoLaunches * tile())
      return power_of_two_above(std::max(length, tile()));
    std::int64_t span = kScanRadix;
    while (span < tile() || groups_ * (length / (span * kScanRadix)) >= call_.wanted_blocks())
      span *= kScanRadix;
    return span;
  }

  Value neutral(KernelWriter& kernel) const {
    return kernel.arithmetic().constant(dtype_, graph::neutral_element(combine_, dtype_));
  }
  void join_into(KernelWriter& kernel, const Value& target, const Value& left,
                 const Value& right) const {
    kernel.code().assign(target, kernel.arithmetic().combine(combine_, left, right));
  }

  // The thread that has run number `run` of one of the block's lines.
  std::string owner(std::string_view line, std::string_view run) const {
    return is_interleaved() ? concat('(', run, ") * ", lines_per_block(), " + ", line)
                            : concat(line, " * ", width_, " + ", run);
  }

  // Visits the tile's elements in the order in which they lie in `lines`.
  void for_each_element(
      KernelWriter& kernel, const Lines& lines, const Value& first,
      FunctionRef<void(const std::string& slot, const std::string& is_inside)> visit) const {
    Code& code = kernel.code();
    kernel.unroll();
    code.count(DType::Int32, "0", concat(run_), "1", [&](const Value& turn) {
      const Value place = code.define(DType::Int32, turn, " * ", threads_, " + thread");
      const bool is_across = lines.neighbours() > 1;
      const std::int64_t inner = is_across ? lines_per_block() : tile();
      const Value line = code.define(DType::Int32, place, is_across ? " % " : " / ", inner);
      const Value at = code.define(DType::Int32, place, is_across ? " / " : " % ", inner);
      code.line("const ", value_type(index_), " line = first_line + ", line, ", at = ", first,
                " + ", at, ';');
      visit(concat("tile[(", owner(line.text, concat(at, " / ", run_)), ") * ", run_ + 1, " + ", at,
                   " % ", run_, ']'),
            "line < lines && at < length");
    });
  }

  // Joins the totals of a level's groups in this tile, after the `carry` of those before it.
  // `total` becomes that of them all. Returns what comes before the thread's own group.
  Value scan_level(KernelWriter& kernel, int level, std::int64_t runs, const Value& carry,
                   const Value& total) const {
    Code& code = kernel.code();
    const Value offset = code.variable("offset", carry);
    const std::int64_t siblings = std::min(width_ / runs, kScanRadix);
    if (siblings <= 1) {
      join_into(kernel, total, carry, total);
      return offset;
    }
    const std::string sums = concat("sums", level);
    kernel.declare_shared(sums, dtype_, threads_);
    code.line(sums, "[thread] = ", total, ';');
    kernel.barrier(Space::Shared);
    code.assign(total, carry);
    kernel.unroll();
    code.count(DType::Int32, "0", concat(siblings), "1", [&](const Value& sibling) {
      code.line("if (", sibling, " == own_run / ", runs, " % ", siblings, ") ", offset, " = ",
                total, ';');
      const std::string run = concat("(own_run & ", -runs * siblings, ") + ", sibling, " * ", runs);
      join_into(kernel, total, total, code.define(dtype_, sums, '[', owner("own_line", run), ']'));
    });
    return offset;
  }

  // Returns the offsets of the thread's run, from the lowest level up.
  std::vector<Value> scan_levels(KernelWriter& kernel, const std::vector<Value>& carries,
                                 const Value& total, const Value& tiles_done) const {
    std::vector<Value> offsets;
    std::int64_t runs = 1;
    for (const Value& carry : carries) {
      offsets.push_back(scan_level(kernel, static_cast<int>(offsets.size()), runs, carry, total));
      const auto ends = [&](std::int64_t size) {
        return concat(tiles_done, " % ", std::max<std::int64_t>(size / width_, 1), " == 0");
      };
      kernel.code().line("if (", ends(runs), ") ", carry, " = ", ends(runs * kScanRadix), " ? ",
                         neutral(kernel), " : ", total, ';');
      runs *= kScanRadix;
    }
    return offsets;
  }

  std::string table_entry(KernelWriter& kernel, std::string_view line, std::string_view entry,
                          bool is_written) const {
    return kernel.element(kernel.home(table_, is_written), dtype_,
                          concat("(i64)(", line, ") * row + ", entry));
  }

  std::vector<Value> load_outer_offsets(KernelWriter& kernel) const {
    std::vector<Value> offsets;
    std::int64_t spans = 1;
    for (const OuterLevel& level : outer_levels_) {
      const std::string entry = concat(kernel.count(level.first, index_), " + span / ", spans);
      offsets.push_back(kernel.code().define(
          dtype_, "first_line + own_line < lines ? ",
          table_entry(kernel, "first_line + own_line", entry, false), " : ", neutral(kernel)));
      spans *= kScanRadix;
    }
    return offsets;
  }

  void load_tile(KernelWriter& kernel, const Value& first, const Value& total) const {
    Code& code = kernel.code();
    const Place source = kernel.place(source_.buffer, false);
    for_each_element(kernel, source_, first, [&](const auto& slot, const auto& is_inside) {
      code.line(slot, " = ", is_inside, " ? ",
                kernel.element(source, dtype_, source_.position("line", "at")), " : ",
                neutral(kernel), ';');
    });
    kernel.barrier(Space::Shared);
    code.assign(total, neutral(kernel));
    kernel.unroll();
    code.count(DType::Int32, "0", concat(run_), "1", [&](const Value& i) {
      join_into(kernel, total, total,
                code.define(dtype_, "tile[thread * ", run_ + 1, " + ", i, ']'));
      code.line("own[", i, "] = ", total, ';');
    });
  }

  void store_tile(KernelWriter& kernel, const Value& first,
                  const std::vector<Value>& offsets) const {
    Code& code = kernel.code();
    kernel.unroll();
    code.count(DType::Int32, "0", concat(run_), "1", [&](const Value& i) {
      Value value = code.define(dtype_, "own[", i, ']');
      for (const Value& offset : offsets)
        value = kernel.arithmetic().combine(combine_, offset, value);
      code.line("tile[thread * ", run_ + 1, " + ", i, "] = ", value, ';');
    });
    kernel.barrier(Space::Shared);
    const Lines& result = call_.result();
    const Place target = kernel.home(result.buffer, true);
    for_each_element(kernel, result, first, [&](const auto& slot, const auto& is_inside) {
      code.line("if (", is_inside, ") ",
                kernel.element(target, dtype_, result.position("line", "at")), " = ", slot, ';');
    });
  }

  // Nothing needs the total of a line's last span.
  void walk(Goal goal) {
    const bool wants_totals = goal == Goal::Totals;
    const std::int64_t spans = spans_ - (wants_totals ? 1 : 0);
    KernelWriter kernel(call_.destination(), static_cast<int>(threads_));
    Code& code = kernel.code();
    const std::string_view index = value_type(index_);
    code.line("const ", index, " length = ", kernel.count(source_.length, index_),
              ", lines = ", kernel.count(source_.count(), index_),
              ", spans = ", kernel.count(spans, index_),
              ", row = ", kernel.count(table_length_, index_), ';');
    code.line("const ", index, " span = block % spans, first_line = block / spans * ",
              lines_per_block(), ';');
    const std::int64_t inner = is_interleaved() ? lines_per_block() : width_;
    code.line("const i32 own_line = thread ", is_interleaved() ? "% " : "/ ", inner,
              ", own_run = thread ", is_interleaved() ? "/ " : "% ", inner, ';');
    kernel.declare_shared("tile", dtype_, threads_ * (run_ + 1));
    code.line(value_type(dtype_), " own[", run_, "];");

    const std::vector<Value> outer =
        wants_totals ? std::vector<Value>() : load_outer_offsets(kernel);
    std::vector<Value> carries;
    for (std::int64_t size = run_; size < span_; size *= kScanRadix)
      carries.push_back(code.variable("carry", neutral(kernel)));
    const Value total = code.variable("total", neutral(kernel));
    const std::string start = concat("span * ", span_, " + done * ", tile());
    kernel.unroll(1);
    kernel.loop(concat("for (", index, " done = 0; done < ", span_ / tile(), " && ", start,
                       " < length; ++done)"),
                [&] {
                  const Value first = code.define(index_, start);
                  load_tile(kernel, first, total);
                  std::vector<Value> offsets =
                      scan_levels(kernel, carries, total, code.define(index_, "done + 1"));
                  offsets.insert(offsets.end(), outer.begin(), outer.end());
                  if (!wants_totals) store_tile(kernel, first, offsets);
                  kernel.barrier(Space::Shared);
                });
    if (!wants_totals) {
      return call_.add(kernel.finish(groups_ * spans), "scan", source_.bytes() + table_bytes(),
                       source_.bytes());
    }
    code.line("if (own_run == 0 && first_line + own_line < lines) ",
              table_entry(kernel, "first_line + own_line", "span", true), " = ", total, ';');
    const std::int64_t bytes = source_.count() * spans * item_size(dtype_);
    call_.add(kernel.finish(groups_ * spans), "total the spans", bytes * span_, bytes);
  }

  // A block takes a line. Each total gives way to that of the earlier ones in its group.
  void find_offsets() {
    KernelWriter kernel(call_.destination(), static_cast<int>(threads_));
    Code& code = kernel.code();
    code.line("const ", value_type(index_), " row = ", kernel.count(table_length_, index_), ';');
    for (const OuterLevel& level : outer_levels_) {
      const Value first = kernel.count(level.first, index_);
      const Value count = kernel.count(level.count, index_);
      const auto entry = [&](const auto&... at) {
        return table_entry(kernel, "block", concat(first, " + ", at...), true);
      };
      const auto scan_group = [&](const Value& start) {
        const Value total = code.variable("total", neutral(kernel));
        kernel.unroll();
        code.count(index_, "0", concat(kScanRadix), "1", [&](const Value& i) {
          const Value at = code.define(index_, start, " + ", i);
          const Value next =
              code.define(dtype_, at, " + 1 < ", count, " ? ", entry(at), " : ", neutral(kernel));
          code.line("if (", at, " < ", count, ") ", entry(at), " = ", total, ';');
          join_into(kernel, total, total, next);
        });
        if (&level != &outer_levels_.back())
          code.line(entry(count, " + ", start, " / ", kScanRadix), " = ", total, ';');
      };
      code.count(index_, concat("thread * ", kScanRadix), count.text, concat(threads_ * kScanRadix),
                 scan_group);
      if (&level != &outer_levels_.back()) kernel.barrier();
    }
    call_.add(kernel.finish(source_.count()), "find offsets", table_bytes(), table_bytes());
  }

  SequenceCall& call_;
  const Lines& source_;
  DType dtype_;
  DType index_;
  graph::Combine combine_;
  std::int64_t threads_;
  /// The consecutive elements that a thread takes, and the threads that share a line.
  std::int64_t run_;
  std::int64_t width_ = 1;
  /// How many blocks it takes to cover the lines once.
  std::int64_t groups_ = 1;
  std::int64_t span_ = 1;
  std::int64_t spans_ = 1;
  std::vector<OuterLevel> outer_levels_;
  std::int64_t table_length_ = 0;
  BufferId table_ = kNoBuffer;
};

}  // namespace

void scan(SequenceCall& call) { Scan(call).run(); }

}  // namespace frit::gpu
