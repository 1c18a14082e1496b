// The program's own code that a run calls: the ends of streams, and host functions.
#pragma once

namespace poplar {

class StreamCallback {
 public:
  enum class Result { Success, NotAvailable };

  virtual ~StreamCallback() = default;
  virtual Result prefetch(void *) { return Result::NotAvailable; }
  virtual void fetch(void *item) = 0;
  virtual void complete() {}
  virtual void invalidatePrefetched() {}
};

using StreamCallbackBase = StreamCallback;

class LegacyStreamCallback : public StreamCallback {};

class StreamCallbackHandle {
  template <class F> struct Adapter : StreamCallback {
    F function;
    explicit Adapter(F own) : function(std::move(own)) {}
    void fetch(void *item) override { function(item); }
  };

 public:
  std::unique_ptr<StreamCallback> callback;

  template <class Derived> StreamCallbackHandle(std::unique_ptr<Derived> own)
      : callback(std::move(own)) {}
  template <class F, class = decltype(std::declval<F &>()(std::declval<void *>()))>
  StreamCallbackHandle(F function) : callback(new Adapter<F>(std::move(function))) {}
};

class HostCallback {
 public:
  virtual ~HostCallback() = default;
  virtual void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) = 0;
};

class HostCallbackHandle {
  template <class F> struct Adapter : HostCallback {
    F function;
    explicit Adapter(F own) : function(std::move(own)) {}
    void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) override {
      function(inputs, outputs);
    }
  };

 public:
  std::unique_ptr<HostCallback> callback;

  template <class Derived> HostCallbackHandle(std::unique_ptr<Derived> own)
      : callback(std::move(own)) {}
  template <class F,
            class = decltype(std::declval<F &>()(ArrayRef<const void *>(), ArrayRef<void *>()))>
  HostCallbackHandle(F function) : callback(new Adapter<F>(std::move(function))) {}
};

}  // namespace poplar
