#include <box2d/box2d.h>

#include <cmath>

#include "shard.hpp"

namespace workloads {
namespace {

// A pyramid of boxes in Box2D: floating-point arithmetic, and walks through a tree and a linked list.
class Physics : public Shard, b2RayCastCallback {
 public:
  Physics() {
    world_.SetAllowSleeping(false);
    AddBox(b2_staticBody, {0, -50}, 50);
    for (int row = 0; row < kRows; ++row) {
      for (int column = row; column < kRows; ++column)
        AddBox(b2_dynamicBody, {static_cast<float>(2 * column - row) * 0.55F, static_cast<float>(row) + 0.5F}, 0.5F);
    }
  }

  std::uint64_t Update() override {
    Step();
    CastRays();
    return hits_ + static_cast<std::uint64_t>(HearSounds()) + CountContacts();
  }

 private:
  static constexpr int kRows = 14;

  void AddBox(b2BodyType type, b2Vec2 position, float half_side) {
    b2BodyDef body;
    body.type = type;
    body.position = position;
    b2PolygonShape box;
    box.SetAsBox(half_side, half_side);
    world_.CreateBody(&body)->CreateFixture(&box, 1);
  }

  // The fractions of the golden ratio's multiples cover the pyramid evenly, however many are taken.
  static float Across(int index) { return std::fmod(static_cast<float>(index) * 0.618034F, 1.0F) * kRows; }

  void Step() {
    LUDUS_PROFILE_SCOPE("Step");
    world_.Step(1.0F / 60, 8, 3);
  }

  [[gnu::noinline]] void CastRays() {
    LUDUS_PROFILE_SCOPE("CastRays");
    for (int ray = 0; ray < rays_; ++ray) world_.RayCast(this, {Across(ray), 2 * kRows}, {Across(ray + 1), 0});
  }

  float ReportFixture(b2Fixture*, const b2Vec2&, const b2Vec2&, float fraction) override {
    ++hits_;
    return fraction;
  }

  [[gnu::noinline]] float HearSounds() {
    LUDUS_PROFILE_SCOPE("HearSounds");
    float loudness = 0;
    for (int listener = 0; listener < listeners_; ++listener) {
      const b2Vec2 ear{static_cast<float>(listener), 1};
      for (const b2Body* body = world_.GetBodyList(); body != nullptr; body = body->GetNext())
        loudness += body->GetMass() / (1 + b2DistanceSquared(ear, body->GetPosition()));
    }
    return loudness;
  }

  [[nodiscard]] std::uint64_t CountContacts() const {
    LUDUS_PROFILE_SCOPE("CountContacts");
    return world_.GetContactCount();
  }

  const int rays_ = ItemsOf("CastRays", 480);
  const int listeners_ = ItemsOf("HearSounds", 540);
  b2World world_{{0, -10}};
  std::uint64_t hits_ = 0;
};

}  // namespace

std::unique_ptr<Shard> MakePhysics() { return std::make_unique<Physics>(); }

}  // namespace workloads
