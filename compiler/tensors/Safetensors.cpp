#include "compiler/tensors/Safetensors.h"

#include "compiler/support/Error.h"
#include "compiler/support/Files.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fmt/format.h>

namespace json = llvm::json;

namespace kgen {
namespace {

constexpr size_t prefixBytes = 8;
constexpr llvm::StringLiteral metadataKey = "__metadata__";

/// Where one tensor lies among the bytes after the header.
struct Extent {
  uint64_t begin, end;
  llvm::StringRef name;
};

class Reader {
public:
  Reader(std::shared_ptr<llvm::WritableMemoryBuffer> buffer, llvm::StringRef name)
      : buffer(std::move(buffer)) {
    file.name = name;
  }

  TensorFile run() {
    llvm::StringRef text = findHeader();
    size_t keys = scanHeader(text);
    llvm::Expected<json::Value> header = json::parse(text);
    if (!header)
      refuse("its header is not valid JSON: {}", llvm::toString(header.takeError()));
    const json::Object *entries = header->getAsObject();
    if (!entries)
      refuse("its header is not a JSON object");
    if (entries->size() != keys)
      refuse("its header names a tensor twice");
    // The object is a hash table. Sorting makes one file always give one error.
    for (const auto *entry : json::sortedElements(*entries)) {
      if (llvm::StringRef(entry->first) == metadataKey)
        readMetadata(entry->second);
      else
        readTensor(entry->first, entry->second);
    }
    checkCoverage();
    for (HostTensor &tensor : llvm::make_second_range(file.tensors))
      if (!llvm::isAddrAligned(llvm::Align(byteWidth(tensor.type())), tensor.data()))
        tensor = tensor.clone();
    return std::move(file);
  }

private:
  template <class... Arguments>
  [[noreturn]] void refuse(fmt::format_string<Arguments...> cause, Arguments &&...arguments) const {
    throw InputError(fmt::format("{} is not a valid safetensors file: {}", file.name,
                                 fmt::format(cause, std::forward<Arguments>(arguments)...)));
  }

  llvm::StringRef findHeader() {
    constexpr uint64_t longestHeader = 100'000'000; // The format's own limit.
    llvm::StringRef bytes(buffer->getBufferStart(), buffer->getBufferSize());
    if (bytes.size() < prefixBytes)
      refuse("it is truncated: {} bytes cannot hold a header's length", bytes.size());
    uint64_t length = llvm::support::endian::read64le(bytes.data());
    if (length > longestHeader) {
      refuse(
          "{}",
          bytes.starts_with("version https") ? "it is a Git LFS pointer; run git lfs pull"
          : bytes.starts_with("PK\3\4") || bytes.starts_with("\x93NUMPY")
              ? "it is a zip, torch.save or NumPy file; save it with safetensors' save_file"
              : fmt::format("its header claims {} bytes, in a file of {}", length, bytes.size()));
    }
    if (length > bytes.size() - prefixBytes)
      refuse("it is truncated: its header claims {} bytes, but only {} follow", length,
             bytes.size() - prefixBytes);
    dataStart = prefixBytes + length;
    dataBytes = bytes.size() - dataStart;
    return bytes.substr(prefixBytes, length);
  }

  /// Counts the outermost keys, since the JSON parser drops a repeated one without a word. It also
  /// recurses without a limit.
  size_t scanHeader(llvm::StringRef text) const {
    constexpr int deepest = 16;
    size_t keys = 0;
    int depth = 0;
    bool inString = false;
    for (size_t i = 0; i < text.size(); ++i) {
      char c = text[i];
      if (c == '"')
        inString = !inString;
      else if (inString)
        i += c == '\\';
      else if (c == ':')
        keys += depth == 1;
      else
        depth += (c == '{' || c == '[') - (c == '}' || c == ']');
      if (depth > deepest)
        refuse("its header is nested more than {} deep", deepest);
    }
    return keys;
  }

  void readMetadata(const json::Value &value) {
    if (value.getAsNull())
      return;
    if (!value.getAsObject())
      refuse("its __metadata__ is not an object");
    for (const auto *entry : json::sortedElements(*value.getAsObject())) {
      std::optional<llvm::StringRef> text = entry->second.getAsString();
      if (!text)
        refuse("its metadata '{}' is not a string", entry->first.str());
      file.metadata.emplace(entry->first.str(), *text);
    }
  }

  std::vector<int64_t> readCounts(llvm::StringRef name, const json::Object &entry,
                                  llvm::StringRef key) const {
    const json::Array *array = entry.getArray(key);
    if (!array)
      refuse("tensor '{}' has no list '{}'", name.str(), key.str());
    std::vector<int64_t> counts;
    for (const json::Value &item : *array) {
      // getAsInteger would cast 2^63, which is out of range.
      double number = item.getAsNumber().value_or(-1);
      if (number < 0 || number > 0x1p62 || !item.getAsInteger())
        refuse("the {} of tensor '{}' must be whole numbers from 0 to 2^62", key.str(), name.str());
      counts.push_back(item.getAsInteger().value_or(0));
    }
    return counts;
  }

  void readTensor(llvm::StringRef name, const json::Value &value) {
    const json::Object *entry = value.getAsObject();
    std::optional<llvm::StringRef> dtype = entry ? entry->getString("dtype") : std::nullopt;
    if (!dtype)
      refuse("tensor '{}' has no dtype", name.str());
    std::vector<int64_t> shape = readCounts(name, *entry, "shape");
    std::vector<int64_t> offsets = readCounts(name, *entry, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1])
      refuse("the data_offsets of tensor '{}' are not a start and then an end", name.str());
    Extent extent{static_cast<uint64_t>(offsets[0]), static_cast<uint64_t>(offsets[1]), name};
    if (extent.end > dataBytes)
      refuse("it is truncated: tensor '{}' ends at byte {} of the data, but there are only {}",
             name.str(), extent.end, dataBytes);
    extents.push_back(extent);

    std::optional<ElementType> type = parseSafetensorsType(*dtype);
    bool hasNibbles = type == ElementType::F4E2M1;
    if (!type || (hasNibbles && (shape.empty() || shape.back() % 2 != 0))) {
      file.unsupported.emplace(name, *dtype);
      return;
    }
    if (hasNibbles)
      shape.back() /= 2;
    uint64_t needed = byteWidth(*type);
    for (int64_t size : shape)
      needed = llvm::SaturatingMultiply<uint64_t>(needed, size);
    auto *start =
        reinterpret_cast<std::byte *>(buffer->getBufferStart()) + dataStart + extent.begin;
    HostTensor tensor(*type, std::move(shape), {buffer, start});
    if (needed != extent.end - extent.begin)
      refuse("tensor '{}' is {}, which takes {} bytes, but its data_offsets span {}", name.str(),
             tensor.describe(), needed == UINT64_MAX ? "over 2^64" : std::to_string(needed),
             extent.end - extent.begin);
    file.tensors.emplace(name, unpackNibbles(tensor, *type));
  }

  void checkCoverage() {
    llvm::sort(extents, [](const Extent &a, const Extent &b) {
      return std::tie(a.begin, a.end, a.name) < std::tie(b.begin, b.end, b.name);
    });
    Extent last{0, 0, {}};
    extents.push_back({dataBytes, dataBytes, {}});
    for (const Extent &extent : extents) {
      if (extent.begin < last.end)
        refuse("tensors '{}' and '{}' overlap", last.name.str(), extent.name.str());
      if (extent.begin > last.end)
        refuse("bytes {} to {} of its data belong to no tensor", last.end, extent.begin);
      last = extent;
    }
  }

  std::shared_ptr<llvm::WritableMemoryBuffer> buffer;
  uint64_t dataStart = 0, dataBytes = 0;
  std::vector<Extent> extents;
  TensorFile file;
};

/// Fills `header` and `stored`, and returns their bytes in file order.
std::vector<std::string_view> layOut(const TensorMap &tensors, const Metadata &metadata,
                                     std::string &header, std::vector<HostTensor> &stored) {
  // Wide types go first, so that every tensor is aligned.
  auto order = llvm::to_vector(llvm::make_pointer_range(tensors));
  llvm::sort(order, [](const auto *a, const auto *b) {
    return std::tuple(-byteWidth(a->second.type()), a->first) <
           std::tuple(-byteWidth(b->second.type()), b->first);
  });
  auto legal = [](const std::string &text) {
    return json::isUTF8(text) ? text : json::fixUTF8(text);
  };
  json::Object entries;
  for (const auto &[key, text] : metadata)
    entries.try_emplace(metadataKey, json::Object())
        .first->second.getAsObject()
        ->try_emplace(legal(key), legal(text));
  std::vector<std::string_view> pieces(1);
  int64_t offset = 0;
  for (const auto &[name, tensor] : llvm::make_pointee_range(order)) {
    if (name == metadataKey)
      throw InputError("a safetensors file cannot hold a tensor named __metadata__: rename it");
    const HostTensor &bytes = stored.emplace_back(packNibbles(tensor));
    entries[legal(name)] = json::Object{{"dtype", safetensorsNameOf(tensor.type())},
                                        {"shape", tensor.shape()},
                                        {"data_offsets", {offset, offset + bytes.byteSize()}}};
    offset += bytes.byteSize();
    pieces.emplace_back(reinterpret_cast<const char *>(bytes.data()), bytes.byteSize());
  }
  header.assign(prefixBytes, '\0');
  llvm::raw_string_ostream(header) << json::Value(std::move(entries));
  header.resize(llvm::alignTo(header.size(), 8), ' ');
  llvm::support::endian::write64le(header.data(), header.size() - prefixBytes);
  pieces.front() = header;
  return pieces;
}

} // namespace

TensorFile readSafetensors(const std::filesystem::path &path) {
  auto buffer = llvm::WritableMemoryBuffer::getFile(path.native());
  if (!buffer)
    throw InputError(fmt::format("cannot read {}: {}", path.string(), buffer.getError().message()));
  return Reader(std::move(*buffer), path.native()).run();
}

TensorFile parseSafetensors(llvm::StringRef bytes, llvm::StringRef name) {
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytes.size());
  if (!buffer)
    throw InputError(fmt::format("there is not enough memory to read {}", name.str()));
  llvm::copy(bytes, buffer->getBufferStart());
  return Reader(std::move(buffer), name).run();
}

void writeSafetensors(llvm::raw_ostream &stream, const TensorMap &tensors,
                      const Metadata &metadata) {
  std::string header;
  std::vector<HostTensor> stored;
  for (std::string_view piece : layOut(tensors, metadata, header, stored))
    stream << piece;
}

void writeSafetensors(const std::filesystem::path &path, const TensorMap &tensors,
                      const Metadata &metadata) {
  std::string header;
  std::vector<HostTensor> stored;
  writeFile(path, layOut(tensors, metadata, header, stored));
}

} // namespace kgen
