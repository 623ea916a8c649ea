#include "runtime/sim/xe2/Decode.h"
#include "runtime/sim/xe2/Scanner.h"

namespace kgen::sim::xe2 {
namespace {

void readAction(Scanner &text, Message &message) {
  using enum Message::Kind;
  using enum Message::Update;
  // clang-format off
  if (text.take("atomic_")) {
    message.kind = Atomic;
    message.update = named<Message::Update>(text.until("."),
        {{"iinc", Increment}, {"idec", Decrement}, {"load", Read}, {"store", Exchange},
         {"iadd", Add}, {"isub", Subtract}, {"smin", SignedMin}, {"smax", SignedMax},
         {"umin", UnsignedMin}, {"umax", UnsignedMax}, {"icas", CompareAndSwap},
         {"and", And}, {"or", Or}, {"xor", Xor}});
    return;
  }
  message.kind = named<Message::Kind>(text.until("."),
      {{"load", Load}, {"store", Store}, {"load_block2d", Load2d}, {"store_block2d", Store2d},
       {"fence", Fence}, {"signal barrier", SignalBarrier}, {"end of thread", EndThread}});
  // clang-format on
}

/// Such as `.d32x4t.a64`.
void readShape(Scanner &text, Message &message) {
  text.expect(".d");
  message.slotBytes = message.elementBytes = text.number() / 8;
  if (text.take("u32"))
    message.slotBytes = 4;
  if (text.take("x"))
    message.elements = text.number();
  message.transposed = text.take("t");
  message.packsRows = text.take("v");
  text.expect(".a");
  message.addressBytes = text.number() / 8;
}

void skipCachePolicies(Scanner &text) {
  for (int level = 0; level < 2; ++level)
    for (std::string_view policy : {".df", ".uc", ".ca", ".cc", ".st", ".wb", ".wt", ".ri"})
      if (text.take(policy))
        break;
}

/// Such as `.flat[A+0x40]`.
void readAddress(Scanner &text, Message &message) {
  if (text.take(".bti[255]")) {
    message.space = Message::Payload;
  } else if (text.take(".ss[a0.")) {
    message.space = Message::Scratch;
    text.until("]");
    text.expect("]");
  } else {
    text.take(".flat");
  }
  if (!text.take("[A"))
    return;
  text.take("+");
  bool hasRow = text.take("(");
  message.offset = static_cast<int32_t>(text.number());
  if (hasRow) {
    text.expect(",");
    message.rowOffset = static_cast<int32_t>(text.number());
    text.expect(")");
  }
  text.expect("]");
}

} // namespace

Message decodeMessage(std::string_view comment) {
  Message message;
  Scanner text{comment};
  text.expect("wr:");
  text.number();
  text.expect("+");
  message.dataBytes = text.number() * registerBytes;
  text.expect(", rd:");
  message.resultBytes = text.number() * registerBytes;
  text.expect("; ");
  readAction(text, message);
  if (message.kind >= Message::Fence)
    return message;

  if (text.take(".slm"))
    message.space = Message::Local;
  else
    text.expect(".ugm");
  readShape(text, message);
  skipCachePolicies(text);
  readAddress(text, message);
  text.expectEnd();
  if (message.addressBytes != (message.space == Message::Global ? 8 : 4))
    unknown("addresses of this width");
  return message;
}

} // namespace kgen::sim::xe2
