// Generates decays with EvtGen and an exported model, and prints each with the intensity that the class found for it.
// The arguments are the decay file, EvtGen's table of particles, the parent, and the number of events.

#include <cstdio>
#include <list>

#include "ArgandDecay.hh"
#include "EvtGen/EvtGen.hh"
#include "EvtGenBase/EvtDecayTable.hh"
#include "EvtGenBase/EvtMTRandomEngine.hh"
#include "EvtGenBase/EvtParticleFactory.hh"
#include "EvtGenModels/EvtNoRadCorr.hh"

int main(int, char** arguments) {
    EvtMTRandomEngine random(1);
    std::list<EvtDecayBase*> extraModels{new ArgandDecay};
    EvtGen generator(arguments[1], arguments[2], &random, new EvtNoRadCorr, &extraModels);
    const EvtId kind = EvtPDL::getId(arguments[3]);
    for (int event = 0; event < std::atoi(arguments[4]); ++event) {
        EvtParticle* parent = EvtParticleFactory::particleFactory(kind, EvtVector4R(EvtPDL::getMeanMass(kind), 0, 0, 0));
        generator.generateDecay(parent);
        auto* decay = dynamic_cast<ArgandDecay*>(EvtDecayTable::getInstance()->getDecayFunc(parent));
        std::printf("event %.17g", decay->intensity(parent));
        for (size_t daughter = 0; daughter < parent->getNDaug(); ++daughter) {
            const EvtVector4R momentum = parent->getDaug(daughter)->getP4();
            for (int axis = 0; axis < 4; ++axis) std::printf(" %.17g", momentum.get(axis));
        }
        std::printf("\n");
        parent->deleteTree();
    }
}
